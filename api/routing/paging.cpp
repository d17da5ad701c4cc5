#include "api/routing/paging.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "decoder/base/hash.h"
#include "decoder/base/text.h"

namespace etwlens::api {
namespace {

constexpr char kSeparator = '-';

// It catches mistakes, not forgery: a made-up cursor shows nothing that its sender could not ask for.
uint64_t checksum(const Request& request, const Position& position) {
  Json filters = request.json();
  filters.erase("limit");
  filters.erase("cursor");
  const Json subject = Json::array({request.context().route, request.context().path_values, filters, position});
  return stable_hash(subject.dump());
}

std::string encode(const Request& request, const Position& position) {
  std::string cursor = fmt::format("{:x}", checksum(request, position));
  for (const int64_t value : position) cursor += fmt::format("{}{:x}", kSeparator, static_cast<uint64_t>(value));
  return cursor;
}

}  // namespace

Fields paging_parameters() {
  return {with_default({"limit", schema::integer(1, kMaxLimit), "The most items to return."},
                       std::to_string(kDefaultLimit)),
          {"cursor", schema::text(), "The `next` of the page before. Repeat the other parameters with it."}};
}

size_t page_limit(const Request& request) {
  return request.get<size_t>("limit");
}

std::optional<Position> page_start(const Request& request, size_t count) {
  const auto cursor = request.find<std::string>("cursor");
  if (!cursor || cursor->empty()) return std::nullopt;
  const std::vector<std::string_view> pieces = split(*cursor, kSeparator);
  Position position;
  for (size_t index = 1; index < pieces.size(); ++index) {
    position.push_back(static_cast<int64_t>(parse_unsigned("0x" + std::string(pieces[index])).value_or(0)));
  }
  if (position.size() != count || encode(request, position) != *cursor) {
    throw Error(ErrorCode::kInvalidArgument, "The cursor is damaged, or comes from a request with other parameters.",
                "Send \"next\" as it came, with the same route and parameters, or leave out cursor to start again.");
  }
  return position;
}

Json next_cursor(const Request& request, const std::optional<Position>& position) {
  return position ? Json(encode(request, *position)) : Json();
}

Json page_by_index(const Request& request, size_t count, const std::function<Json(size_t index)>& item_at) {
  const std::optional<Position> start = page_start(request, 1);
  const size_t first = start ? std::min(static_cast<size_t>(start->front()), count) : 0;
  const size_t end = std::min(first + page_limit(request), count);
  Json items = Json::array();
  for (size_t index = first; index < end; ++index) items.push_back(item_at(index));
  // "next" comes into being first, because a growing ordered_json copies its members.
  Json page = {{"items", nullptr}, {"next", nullptr}};
  page["items"] = std::move(items);
  if (end < count) page["next"] = encode(request, {static_cast<int64_t>(end)});
  return page;
}

}  // namespace etwlens::api
