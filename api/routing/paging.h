#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "api/routing/request.h"
#include "api/routing/schema.h"

// For routes whose reply is a schema::page(). A cursor holds a few integers of the handler's choice, and is refused
// unless it comes back with the same route, trace and parameters. Only `limit` may change.
namespace etwlens::api {

constexpr int64_t kMaxLimit = 10'000;
constexpr int64_t kDefaultLimit = 100;

using Position = std::vector<int64_t>;

// `limit` and `cursor`. The route table adds them.
Fields paging_parameters();

size_t page_limit(const Request& request);
// The `count` integers of the request's cursor, or nothing on the first page. A client could make them up.
std::optional<Position> page_start(const Request& request, size_t count);
// Where the trace ended when the first page was made. A client could make this up too.
Nanos pinned_end(const Request& request, Nanos present_end);
// The value for "next": a cursor, or null without a position.
Json next_cursor(const Request& request, const std::optional<Position>& position);

// Adds `items` and `next`, for a list that is in memory. A page of deep stacks ends early.
Json with_page(Json reply, const Request& request, size_t count, const std::function<Json(size_t index)>& item_at);
// The same alone.
Json page_by_index(const Request& request, size_t count, const std::function<Json(size_t index)>& item_at);

template <typename Items, typename ToJson>
auto page_of(const Request& request, const Items& items, const ToJson& to_json) {
  return page_by_index(request, items.size(), [&](size_t index) { return to_json(items[index]); });
}

}  // namespace etwlens::api
