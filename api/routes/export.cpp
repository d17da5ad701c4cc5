#include <nlohmann/json.hpp>

#include "api/export/chrome_timeline.h"
#include "api/export/rows.h"
#include "api/routes/file_reply.h"
#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "storage/queries/export/plain_database.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

constexpr std::string_view kSqliteType = "application/vnd.sqlite3";

// The file is made first, so that a slow client does not hold up a recording.
Reply plain_database(storage::Store& store, storage::TraceReader& reader, TimeRange range) {
  auto file = std::make_shared<os::TempFile>(store.scratch_folder());
  storage::write_plain_database(reader, range, file->path());
  return file_reply(kSqliteType, std::move(file)).download_as(reader.info().name + ".db");
}

Reply chrome_timeline(storage::Store& store, const storage::TraceInfo& trace, TimeRange range, Progress& progress) {
  const auto produce = [&store, &progress, range, id = trace.id](Output& output) {
    storage::TraceReader reader = store.read(id, progress);
    write_chrome_timeline(reader, range, output);
  };
  return Reply::stream(kJsonType, produce).download_as(trace.name + ".json");
}

Reply export_trace(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const TimeRange range = requested_range(request, reader.info());
  Reply reply = request.get<std::string>("format") == "sqlite"
                    ? plain_database(store, reader, range)
                    : chrome_timeline(store, reader.info(), range, request.progress());
  add_caveat_headers({{"coverage", coverage_json(reader.info(), range)}}, reply);
  return reply;
}

}  // namespace

void add_export_routes(RouteTable& routes, storage::Store& store) {
  routes.add({.method = "GET",
              .path = "/traces/{id}/export",
              .summary = "Download a range of a trace for another tool",
              .lane = Lane::kLong,
              .parameters = Fields{required({"format", schema::choice({"sqlite", "chrome"}),
                                             "A plain SQLite file, or a timeline for Perfetto."})} +
                            range_parameters(),
              .other_types = {std::string(kSqliteType), std::string(kJsonType)},
              .errors = {ErrorCode::kDiskFull},
              .handler = [&store](const Request& request) { return export_trace(store, request); }});
}

}  // namespace etwlens::api
