#include "decoder/dump/structures.h"

#include <algorithm>
#include <unordered_set>

#include "decoder/base/byte_cursor.h"
#include "decoder/pe/layout.h"

namespace etwlens::dump {

ListWalk walk_list(const Memory& memory, uint64_t head, size_t limit) {
  ListWalk walk;
  std::unordered_set<uint64_t> seen;
  const auto reaches_head = [&](uint64_t direction) {
    std::optional<uint64_t> link = memory.value<uint64_t>(head + direction);
    while (link && *link != head && walk.links.size() < limit) {
      const std::optional<uint64_t> next = memory.value<uint64_t>(*link + direction);
      if (!next || !seen.insert(*link).second) break;
      walk.links.push_back(*link);
      link = next;
    }
    return link == head;
  };
  walk.complete = reaches_head(0);
  if (walk.complete) return walk;
  const auto forwards = static_cast<ptrdiff_t>(walk.links.size());
  reaches_head(sizeof(uint64_t));
  std::reverse(walk.links.begin() + forwards, walk.links.end());
  return walk;
}

std::optional<std::string> read_unicode_string(const Memory& memory, uint64_t address, size_t max_bytes) {
  const auto length = memory.value<uint16_t>(address);
  const auto text = memory.value<uint64_t>(address + sizeof(uint64_t));
  if (!length || !text) return std::nullopt;
  const size_t wanted = std::min<size_t>(*length, max_bytes);
  const ByteBuffer utf16 = memory.bytes(*text, wanted);
  if (utf16.size() < wanted) return std::nullopt;
  return ByteCursor(utf16, "A name in the dump").utf16_string();
}

DataDirectory read_data_directory(const Memory& memory, uint64_t base, size_t index) {
  const uint64_t signature = base + memory.value<uint32_t>(base + pe::kSignaturePointerOffset).value_or(0);
  if (memory.value<uint32_t>(signature) != pe::kSignature) return {};
  const uint64_t optional = signature + sizeof(pe::kSignature) + sizeof(pe::FileHeader);
  const bool is_64_bit = memory.value<uint16_t>(optional) == pe::kOptionalMagic64;
  const uint64_t count = optional + (is_64_bit ? pe::kDirectoryCountOffset64 : pe::kDirectoryCountOffset32);
  if (memory.value<uint32_t>(count).value_or(0) <= index) return {};
  return memory.value<DataDirectory>(count + sizeof(uint32_t) + index * sizeof(DataDirectory))
      .value_or(DataDirectory());
}

}  // namespace etwlens::dump
