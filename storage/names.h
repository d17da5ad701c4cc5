#pragma once

#include <span>
#include <string>
#include <string_view>

namespace etwlens::storage {

constexpr size_t kMaxNameBytes = 255;

// Throws unless it is fit to name a trace or an artifact. A name is only ever text, never part of a path.
void check_name(std::string_view name);

// The letter and twelve hex digits. It is safe as a file's name.
std::string random_id(char letter);
bool is_random_id(std::string_view text, char letter);

struct NamedItem {
  std::string_view id;
  std::string_view name;
};

// The position of the item with that id, or else of the only one with that name. `noun` is "trace" or "artifact".
size_t find_by_id_or_name(std::span<const NamedItem> items, std::string_view wanted, std::string_view noun);

}  // namespace etwlens::storage
