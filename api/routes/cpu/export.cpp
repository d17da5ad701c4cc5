#include <memory>

#include <nlohmann/json.hpp>

#include "api/export/cpu_formats.h"
#include "api/export/rows.h"
#include "api/routes/analysis.h"
#include "api/routes/cpu/query.h"
#include "api/routes/cpu/values.h"
#include "api/routes/filters.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

// It outlives the handler, for as long as the file is being sent.
struct CpuExport {
  CpuExport(storage::Store& store, const Request& request)
      : reader(read_trace(store, request)), query(requested_cpu_query(request, reader)) {}

  storage::TraceReader reader;
  storage::CpuQuery query;
};

Reply export_cpu_profile(storage::Store& store, const Request& request) {
  const auto kept = std::make_shared<CpuExport>(store, request);
  const storage::Question& question = question_of(kept->query);
  if (!storage::can_answer(kept->reader.index(), question)) {
    throw Error(ErrorCode::kConflict, "The file would be empty.",
                not_recorded_json(question)["remedy"].get<std::string>());
  }
  const bool is_pprof = request.get<std::string>("format") == "pprof";
  const auto produce = [kept, write = is_pprof ? write_cpu_pprof : write_cpu_folded](Output& output) {
    write(kept->reader, kept->query, [&output](std::string_view text) { output.write(text); });
  };
  Reply reply =
      Reply::stream(is_pprof ? kBytesType : kTextType, produce).download_as(is_pprof ? "cpu.pb.gz" : "cpu.folded");
  add_caveat_headers({{"coverage", coverage_json(kept->reader.info(), kept->query.filter.range)}}, reply);
  return reply;
}

}  // namespace

void add_cpu_export_route(RouteTable& routes, storage::Store& store) {
  const Field format = required({"format", schema::choice({"folded", "pprof"}),
                                 "folded is for flamegraph.pl and speedscope, and pprof for go tool pprof."});
  routes.add({.method = "GET",
              .path = "/traces/{id}/cpu/export",
              .summary = "Export a profile as folded stacks or for pprof",
              .lane = Lane::kLong,
              .parameters = Fields{format} + cpu_query_parameters(),
              .other_types = {"text/plain", std::string(kBytesType)},
              .errors = {ErrorCode::kConflict, ErrorCode::kTooLarge},
              .handler = [&store](const Request& request) { return export_cpu_profile(store, request); }});
}

}  // namespace etwlens::api
