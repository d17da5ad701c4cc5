#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "decoder/base/bytes.h"
#include "decoder/events/event.h"
#include "storage/sqlite/database.h"

namespace etwlens::storage {

// A value of SQL. A view must last until the cursor that gave it moves.
using Cell = std::variant<std::monostate, int64_t, double, std::string, std::string_view, ByteBuffer>;

template <sqlite::Integer T>
Cell integer_cell(T value) {
  return static_cast<int64_t>(value);
}

// What is not known is NULL.
template <sqlite::Integer T>
Cell integer_cell(const std::optional<T>& value) {
  return value ? integer_cell(*value) : Cell{};
}
inline Cell id_cell(uint32_t id) {
  return id == kNoId ? Cell{} : integer_cell(id);
}
inline std::optional<std::string_view> text_or_null(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

inline Cell text_cell(std::string_view text) {
  return text.empty() ? Cell{} : Cell{text};
}

}  // namespace etwlens::storage
