#include "decoder/dump/dump.h"

#include <algorithm>

#include "decoder/base/text.h"
#include "decoder/dump/minidump_layout.h"
#include "decoder/dump/paging.h"
#include "decoder/dump/reading.h"
#include "decoder/pe/pe_file.h"

namespace etwlens::dump {

std::string Module::name() const {
  return std::string(base_name(path));
}

std::string Module::key() const {
  return time_stamp != 0 ? pe::image_key(time_stamp, size) : "";
}

const Module* Dump::module_at(uint64_t address) const {
  const auto found = std::ranges::find_if(modules, [address](const Module& one) { return one.contains(address); });
  return found != modules.end() ? &*found : nullptr;
}

const Module* Dump::kernel_module() const {
  const auto found =
      std::ranges::find_if(modules, [](const Module& module) { return pe::is_kernel_file(module.name()); });
  return is_kernel() && found != modules.end() ? &*found : nullptr;
}

std::shared_ptr<const Memory> Dump::memory_of(const Process& owner) const {
  if (!physical || owner.directory_table == 0) return memory;
  return std::make_shared<PagedMemory>(physical, owner.directory_table);
}

bool looks_like_dump(Bytes head) {
  const std::string_view text = as_text(head);
  return text.starts_with(minidump::kMagic) || text.starts_with(kernel_header::kMagic) ||
         text.starts_with(kernel_header::kMagic32);
}

Dump read_dump(const ByteSource& file) {
  const ByteBuffer head = file.read(0, minidump::kMagic.size());
  return as_text(head) == minidump::kMagic ? read_minidump(file) : read_kernel_dump(file);
}

}  // namespace etwlens::dump
