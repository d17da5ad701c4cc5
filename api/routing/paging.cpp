#include "api/routing/paging.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routing/page_size.h"
#include "decoder/base/hash.h"
#include "decoder/base/text.h"

namespace etwlens::api {
namespace {

constexpr char kSeparator = '-';
// Stacks are deep, so a page ends early once it holds this many frames.
constexpr size_t kMaxPageFrames = 50'000;

// It catches mistakes, not forgery: a made-up cursor shows nothing that its sender could not ask for.
uint64_t checksum(const Request& request, const Position& values) {
  Json filters = request.json();
  filters.erase("limit");
  filters.erase("cursor");
  const Request::Context& context = request.context();
  const Json subject = Json::array({context.route, context.path_values, context.pins->trace, filters, values});
  return stable_hash(subject.dump());
}

// The values are the pinned end, and then the handler's position.
std::string encode(const Request& request, const Position& values) {
  std::string cursor = fmt::format("{:x}", checksum(request, values));
  for (const int64_t value : values) cursor += fmt::format("{}{:x}", kSeparator, static_cast<uint64_t>(value));
  return cursor;
}

std::string given_cursor(const Request& request) {
  const auto cursor = request.json().find("cursor");
  return cursor != request.json().end() && cursor->is_string() ? cursor->get<std::string>() : "";
}

Position unchecked_values(std::string_view cursor) {
  const std::vector<std::string_view> pieces = split(cursor, kSeparator);
  Position values;
  for (size_t index = 1; index < pieces.size(); ++index) {
    values.push_back(static_cast<int64_t>(parse_unsigned("0x" + std::string(pieces[index])).value_or(0)));
  }
  return values;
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
  const std::string cursor = given_cursor(request);
  if (cursor.empty()) return std::nullopt;
  const Position values = unchecked_values(cursor);
  if (values.size() != 1 + count || encode(request, values) != cursor) {
    throw Error(ErrorCode::kInvalidArgument,
                "The cursor is damaged, or comes from a request with other parameters or another trace.",
                "Send \"next\" as it came, with the same route and parameters, or leave out cursor to start again. If "
                "`latest` or `live` has moved on, use the trace's id.");
  }
  return Position(values.begin() + 1, values.end());
}

Nanos pinned_end(const Request& request, Nanos present_end) {
  std::optional<Nanos>& end = request.context().pins->end;
  if (!end) {
    const Position values = unchecked_values(given_cursor(request));
    end = values.empty() ? present_end : values.front();
  }
  return *end;
}

Json next_cursor(const Request& request, const std::optional<Position>& position) {
  if (!position) return {};
  Position values = {request.context().pins->end.value_or(0)};
  values.insert(values.end(), position->begin(), position->end());
  return encode(request, values);
}

Json with_page(Json reply, const Request& request, size_t count, const std::function<Json(size_t index)>& item_at) {
  auto index = static_cast<size_t>(page_start(request, 1).value_or(Position{0}).front());
  const size_t limit = page_limit(request);
  Json items = Json::array();
  size_t frames = 0;
  size_t bytes = 0;
  for (; index < count && items.size() < limit && frames < kMaxPageFrames && bytes <= kMaxPageBytes; ++index) {
    items.push_back(item_at(index));
    bytes += json_bytes(items.back());
    if (items.back().contains("frames")) frames += items.back()["frames"].size();
  }
  // The items go in last, because a growing ordered_json copies its members.
  reply["items"] = nullptr;
  reply["next"] = index < count ? next_cursor(request, Position{static_cast<int64_t>(index)}) : Json();
  reply["items"] = std::move(items);
  return reply;
}

Json page_by_index(const Request& request, size_t count, const std::function<Json(size_t index)>& item_at) {
  return with_page(Json::object(), request, count, item_at);
}

}  // namespace etwlens::api
