#include "decoder/pe/exports.h"

#include <algorithm>

#include "decoder/base/text.h"

namespace etwlens::pe {
namespace {

constexpr size_t kExportTableIndex = 0;
constexpr size_t kMaxExports = 0x1'0000;  // an ordinal has 16 bits
constexpr size_t kMaxExportTextBytes = size_t{64} << 20;

struct ExportTableHeader {
  uint32_t characteristics;
  uint32_t timestamp;
  uint32_t version;
  uint32_t name;
  uint32_t first_ordinal;
  uint32_t address_count;
  uint32_t name_count;
  uint32_t addresses;
  uint32_t names;
  uint32_t name_slots;
};

template <typename T>
std::vector<T> export_array(const PeFile& image, uint32_t rva, uint32_t count) {
  const Bytes bytes = image.at_rva(rva);
  std::vector<T> values(std::min({size_t{count}, bytes.size() / sizeof(T), kMaxExports}));
  for (size_t index = 0; index < values.size(); ++index) values[index] = load<T>(&bytes[index * sizeof(T)]);
  return values;
}

std::vector<Export> read_export_table(const PeFile& image) {
  const uint32_t table_rva = image.directory_rva(kExportTableIndex);
  const Bytes table = image.directory(kExportTableIndex);
  if (table.size() < sizeof(ExportTableHeader)) return {};
  const auto header = load<ExportTableHeader>(table.data());
  const auto addresses = export_array<uint32_t>(image, header.addresses, header.address_count);
  const auto names = export_array<uint32_t>(image, header.names, header.name_count);
  const auto slots = export_array<uint16_t>(image, header.name_slots, header.name_count);

  std::vector<Export> exports;
  size_t text_bytes = 0;
  const auto add = [&](uint32_t slot, std::string name) {
    const uint32_t rva = addresses[slot];
    if (rva == 0 || text_bytes > kMaxExportTextBytes) return;
    // An address within the table itself is that of a forwarder's text.
    const bool forwards = rva >= table_rva && rva - table_rva < table.size();
    exports.push_back(
        {std::move(name), header.first_ordinal + slot, forwards ? 0 : rva, forwards ? image.string_at(rva) : ""});
    text_bytes += exports.back().name.size() + exports.back().forwarder.size();
  };
  std::vector<bool> named(addresses.size());
  for (size_t index = 0; index < std::min(names.size(), slots.size()); ++index) {
    if (slots[index] >= addresses.size()) continue;
    named[slots[index]] = true;
    add(slots[index], image.string_at(names[index]));
  }
  for (uint32_t slot = 0; slot < addresses.size(); ++slot) {
    if (!named[slot]) add(slot, {});
  }
  return exports;
}

}  // namespace

Exports::Exports(const PeFile& image) : exports_(read_export_table(image)) {
  std::ranges::stable_sort(exports_, {}, &Export::ordinal);
  for (uint32_t index = 0; index < exports_.size(); ++index) {
    if (!exports_[index].name.empty()) by_name_.push_back(index);
  }
  std::ranges::sort(by_name_, {}, [this](uint32_t index) { return std::string_view(exports_[index].name); });
}

const Export* Exports::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(
      by_name_, name, {}, [this](uint32_t index) { return std::string_view(exports_[index].name); });
  return found != by_name_.end() && exports_[*found].name == name ? &exports_[*found] : nullptr;
}

const Export* Exports::find(uint32_t ordinal) const {
  const auto found = std::ranges::lower_bound(exports_, ordinal, {}, &Export::ordinal);
  return found != exports_.end() && found->ordinal == ordinal ? &*found : nullptr;
}

std::optional<ExportReference> parse_forwarder(std::string_view forwarder) {
  const size_t dot = forwarder.rfind('.');
  if (dot == std::string_view::npos || dot == 0 || dot + 1 == forwarder.size()) return std::nullopt;
  const std::string_view module = forwarder.substr(0, dot);
  const std::string_view name = forwarder.substr(dot + 1);
  if (!name.starts_with('#')) return ExportReference{std::string(module), std::string(name)};
  const std::optional<uint64_t> ordinal = parse_unsigned(name.substr(1));
  if (!ordinal || *ordinal >= kMaxExports) return std::nullopt;
  return ExportReference{.module = std::string(module), .ordinal = static_cast<uint32_t>(*ordinal)};
}

}  // namespace etwlens::pe
