#include "decoder/pe/imports.h"

#include <algorithm>

#include "decoder/base/byte_cursor.h"

namespace etwlens::pe {
namespace {

constexpr size_t kImportTableIndex = 1;
constexpr size_t kMaxImports = 200'000;
constexpr size_t kMaxImportTextBytes = size_t{64} << 20;
constexpr uint32_t kImportHintSize = 2;

struct ImportDescriptor {
  uint32_t lookups;
  uint32_t timestamp;
  uint32_t forwarder_chain;
  uint32_t name;
  uint32_t slots;
};

ExportReference import_target(const PeFile& image, const std::string& module, uint64_t lookup) {
  const bool by_ordinal = lookup >> (image.is_64_bit() ? 63 : 31) != 0;
  if (by_ordinal) return {.module = module, .ordinal = static_cast<uint16_t>(lookup)};
  return {module, image.string_at(static_cast<uint32_t>(lookup) + kImportHintSize)};
}

}  // namespace

std::vector<Import> read_imports(const PeFile& image) {
  constexpr std::string_view kTable = "The import table";
  const uint32_t slot_size = image.is_64_bit() ? 8 : 4;
  std::vector<Import> imports;
  size_t text_bytes = 0;
  const auto has_room = [&] { return imports.size() < kMaxImports && text_bytes < kMaxImportTextBytes; };
  // The loader goes by the closing entry, not by the directory's size.
  ByteCursor descriptors(image.at_rva(image.directory_rva(kImportTableIndex)), kTable);
  while (descriptors.remaining() >= sizeof(ImportDescriptor) && has_room()) {
    const auto descriptor = descriptors.read<ImportDescriptor>();
    if (descriptor.name == 0 || descriptor.slots == 0) break;
    const std::string module = image.string_at(descriptor.name);
    text_bytes += module.size();
    ByteCursor lookups(image.at_rva(descriptor.lookups != 0 ? descriptor.lookups : descriptor.slots), kTable);
    for (uint32_t slot = descriptor.slots; lookups.remaining() >= slot_size && has_room(); slot += slot_size) {
      const uint64_t lookup = lookups.pointer(slot_size);
      if (lookup == 0) break;
      imports.push_back({slot, import_target(image, module, lookup)});
      text_bytes += module.size() + imports.back().target.name.size();
    }
  }
  std::ranges::stable_sort(imports, {}, &Import::slot_rva);
  return imports;
}

}  // namespace etwlens::pe
