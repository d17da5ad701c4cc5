#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "api/routing/request.h"
#include "api/routing/schema.h"
#include "storage/queries/io/owner.h"

// What the replies about the network and about operations share.
namespace etwlens::api {

using ChoiceNames = std::span<const std::string_view>;

inline Schema choice_among(ChoiceNames names) {
  return schema::choice({names.begin(), names.end()});
}

// The enumerator whose place in `names` the parameter gives.
template <typename Enum>
std::optional<Enum> requested_choice(const Request& request, std::string_view parameter, ChoiceNames names) {
  const std::optional<std::string> name = request.find<std::string>(parameter);
  if (!name) return std::nullopt;
  return static_cast<Enum>(std::ranges::find(names, *name) - names.begin());
}

// pid, process_id and process.
Fields io_owner_fields();
Json io_owner_json(const storage::IoOwner& owner);

// Of a page of groups.
Field folded_field();

}  // namespace etwlens::api
