#include <cmath>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/export/rows.h"
#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "storage/queries/sql.h"
#include "storage/store.h"
#include "storage/tables/table_catalog.h"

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

Json cells_json(const std::vector<storage::Cell>& cells) {
  Json row = Json::array();
  for (const storage::Cell& cell : cells) row.push_back(std::visit(CellJson(), cell));
  return row;
}

// A JSON object holds each name once, so a repeated one gets a number.
std::vector<std::string> distinct_names(std::vector<std::string> names) {
  std::set<std::string> taken;
  for (std::string& name : names) {
    const std::string given = name;
    for (size_t number = 2; !taken.insert(name).second; ++number) name = fmt::format("{}_{}", given, number);
  }
  return names;
}

void write_rows(storage::SqlRows& rows, const RowFormat& format, Output& output) {
  const std::vector<std::string> names = distinct_names(rows.columns());
  if (&format == &kCsv) write_csv_row(names, output);
  for (std::vector<storage::Cell> cells; rows.next(cells);) {
    if (&format == &kCsv) {
      write_csv_row(cells_json(cells), output);
      continue;
    }
    Json object = Json::object();
    for (size_t index = 0; index < cells.size(); ++index) object[names[index]] = std::visit(CellJson(), cells[index]);
    write_json_line(object, output);
  }
}

Reply export_query(storage::Store& store, const Request& request, const RowFormat& format) {
  const storage::SqlLimits limits{.time = requested_timeout(request)};
  const storage::TraceInfo trace = store.trace(request.path("id"));
  Reply reply = Reply::stream(format.content_type, [&store, &request, &format, limits, id = trace.id](Output& output) {
    storage::TraceReader reader = store.read(id, request.progress());
    storage::SqlRows rows(reader, request.get<std::string>("sql"), limits);
    write_rows(rows, format, output);
  });
  add_caveat_headers({{"coverage", coverage_json(trace, trace.span())}}, reply);
  return std::move(reply).download_as(fmt::format("query.{}", format.name));
}

Reply run_query(storage::Store& store, const Request& request) {
  if (const RowFormat* const format = row_format_named(request.get<std::string>("format"))) {
    return export_query(store, request, *format);
  }
  const storage::SqlLimits limits{.time = requested_timeout(request)};
  storage::TraceReader reader = read_trace(store, request);
  const storage::SqlResult result = storage::run_sql(reader, request.get<std::string>("sql"), limits);
  Json reply = {{"columns", result.columns},
                {"rows", Json::array()},
                {"coverage", coverage_json(reader.info(), reader.info().span())}};
  Json& rows = reply["rows"];
  for (const std::vector<storage::Cell>& cells : result.rows) rows.push_back(cells_json(cells));
  return reply;
}

Json list_tables(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  return page_of(request, storage::table_catalog(reader), [](const storage::TableInfo& table) -> Json {
    Json columns = Json::array();
    for (const auto& [name, type] : table.columns) columns.push_back({{"name", name}, {"type", type}});
    return {{"name", table.name}, {"description", table.description}, {"columns", std::move(columns)}};
  });
}

}  // namespace

void add_query_routes(RouteTable& routes, storage::Store& store) {
  routes.add(
      {.method = "POST",
       .path = "/traces/{id}/query",
       .summary = "Run a SELECT over a trace",
       .description = "The body may also be the SQL itself. GET /traces/{id}/tables lists the tables.",
       .scope = Scope::kRead,
       .lane = Lane::kLong,
       .parameters = {required({"sql", schema::text(), "One statement, in SQLite's dialect."}),
                      with_default({"timeout", schema::text(), "When to give up: a span of at most 600s."}, "10s"),
                      with_default({"format", schema::choice({"json", "csv", "jsonl"}),
                                    "The last two stream any number of rows."},
                                   "json")},
       .body = Body::json_or_text("sql"),
       .reply = schema::object({{"columns", schema::array(schema::text()), "The columns' names."},
                                {"rows", schema::array(schema::array(schema::any())), "Blobs come as hex."},
                                coverage_field()}),
       .other_types = {std::string(kCsv.content_type), std::string(kJsonLines.content_type)},
       .errors = {ErrorCode::kUnreadable, ErrorCode::kDeadline},
       .handler = [&store](const Request& request) { return run_query(store, request); }});
  const Schema column = schema::object(
      {{"name", schema::text(), "The column's name."}, {"type", schema::text(), "INTEGER, REAL or TEXT."}});
  routes.add({.method = "GET",
              .path = "/traces/{id}/tables",
              .summary = "List the tables that SQL can read",
              .reply = schema::page(schema::object({{"name", schema::text(), "The table's name."},
                                                    {"description", schema::text(), "What a row is."},
                                                    {"columns", schema::array(column), "In order."}})),
              .handler = [&store](const Request& request) { return list_tables(store, request); }});
}

}  // namespace etwlens::api
