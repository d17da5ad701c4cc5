#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "api/routing/request.h"
#include "api/routing/schema.h"

// An enumeration as the API spells it: a name for each enumerator, in their order.
namespace etwlens::api {

using ChoiceNames = std::span<const std::string_view>;

inline Schema choice_among(ChoiceNames names) {
  return schema::choice({names.begin(), names.end()});
}

template <typename Enum>
std::string_view name_among(ChoiceNames names, Enum value) {
  return names[static_cast<size_t>(value)];
}

template <typename Enum>
std::optional<Enum> requested_choice(const Request& request, std::string_view parameter, ChoiceNames names) {
  const std::optional<std::string> name = request.find<std::string>(parameter);
  if (!name) return std::nullopt;
  return static_cast<Enum>(std::ranges::find(names, *name) - names.begin());
}

}  // namespace etwlens::api
