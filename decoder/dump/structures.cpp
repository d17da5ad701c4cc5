#include "decoder/dump/structures.h"

#include <algorithm>
#include <unordered_set>

#include "decoder/base/byte_cursor.h"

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

}  // namespace etwlens::dump
