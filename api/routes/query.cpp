#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "decoder/base/text.h"
#include "storage/queries/sql.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

constexpr Nanos kMaxTimeout = 600 * kNanosPerSecond;

struct CellJson {
  Json operator()(std::monostate /*null*/) const { return {}; }
  Json operator()(int64_t value) const { return value; }
  Json operator()(double value) const {
    if (std::isfinite(value)) return value;
    return value > 0 ? "Infinity" : "-Infinity";  // JSON has no such number, and null would hide it
  }
  Json operator()(std::string_view text) const { return text; }
  Json operator()(const ByteBuffer& bytes) const { return hex_bytes(bytes); }
};

Nanos requested_timeout(const Request& request) {
  const auto text = request.get<std::string>("timeout");
  const std::optional<Nanos> timeout = parse_span(text);
  if (!timeout || *timeout <= 0 || *timeout > kMaxTimeout) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("\"{}\" is not a timeout.", text),
                fmt::format("Give a span of at most {}s, such as timeout=30s.", kMaxTimeout / kNanosPerSecond));
  }
  return *timeout;
}

Json run_query(storage::Store& store, const Request& request) {
  const storage::SqlLimits limits{.time = requested_timeout(request)};
  storage::TraceReader reader = store.read(request.path("id"), request.progress());
  const storage::SqlResult result = storage::run_sql(reader, request.get<std::string>("sql"), limits);
  Json reply = {{"columns", result.columns},
                {"rows", Json::array()},
                {"coverage", coverage_json(reader.info(), reader.info().span())}};
  Json& rows = reply["rows"];
  for (const std::vector<storage::Cell>& cells : result.rows) {
    Json& row = rows.emplace_back(Json::array());
    for (const storage::Cell& cell : cells) row.push_back(std::visit(CellJson(), cell));
  }
  return reply;
}

}  // namespace

void add_query_routes(RouteTable& routes, storage::Store& store) {
  routes.add(
      {.method = "POST",
       .path = "/traces/{id}/query",
       .summary = "Run a SELECT over a trace",
       .description = "The tables are events, processes, threads, modules, event_types and stack_frames(EVENT). "
                      "The body may also be the SQL itself.",
       .scope = Scope::kRead,
       .lane = Lane::kLong,
       .parameters = {required({"sql", schema::text(), "One statement, in SQLite's dialect."}),
                      with_default({"timeout", schema::text(), "When to give up: a span of at most 600s."}, "10s")},
       .body = Body::json_or_text("sql"),
       .reply = schema::object({{"columns", schema::array(schema::text()), "The columns' names."},
                                {"rows", schema::array(schema::array(schema::any())), "Blobs come as hex."},
                                coverage_field()}),
       .errors = {ErrorCode::kUnreadable, ErrorCode::kDeadline},
       .handler = [&store](const Request& request) { return run_query(store, request); }});
}

}  // namespace etwlens::api
