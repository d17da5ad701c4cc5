#include "storage/names.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "storage/os/process.h"

namespace etwlens::storage {
namespace {

constexpr size_t kRandomIdBytes = 6;

}  // namespace

std::string random_id(char letter) {
  return letter + os::random_hex(kRandomIdBytes);
}

bool is_random_id(std::string_view text, char letter) {
  return text.size() == 1 + 2 * kRandomIdBytes && text[0] == letter &&
         text.find_first_not_of("0123456789abcdef", 1) == text.npos;
}

void check_name(std::string_view name) {
  const bool has_control =
      std::ranges::any_of(as_bytes(name), [](uint8_t byte) { return byte < 0x20 || byte == 0x7F; });
  if (name.empty() || name.size() > kMaxNameBytes || has_control || !is_utf8(name)) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("A name is 1 to {} bytes of UTF-8 text without control characters.", kMaxNameBytes),
                "Pass another name, such as the file's.");
  }
}

size_t find_by_id_or_name(std::span<const NamedItem> items, std::string_view wanted, std::string_view noun) {
  std::vector<size_t> named;
  for (size_t index = 0; index < items.size(); ++index) {
    if (items[index].id == wanted) return index;
    if (items[index].name == wanted) named.push_back(index);
  }
  if (named.empty()) {
    throw Error(ErrorCode::kNotFound, fmt::format("No {} has the id or name \"{}\".", noun, wanted),
                fmt::format("GET /api/v1/{}s lists the ids and names.", noun));
  }
  if (named.size() > 1) {
    throw Error(ErrorCode::kConflict, fmt::format("{} {}s have the name \"{}\".", named.size(), noun, wanted),
                fmt::format("Use an id instead. The newest of them is {}.", items[named.back()].id));
  }
  return named.front();
}

}  // namespace etwlens::storage
