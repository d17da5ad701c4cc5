#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "service/cli/commands.h"
#include "service/cli/connection.h"
#include "service/cli/option_values.h"
#include "service/cli/table.h"
#include "service/cli/terminal.h"
#include "storage/os/file.h"

namespace etwlens::cli {
namespace {

// Sent as it is: the service reads UTF-16 and BOMs.
std::unique_ptr<ByteSource> sql_of(const std::string& word) {
  if (word.starts_with('@')) return std::make_unique<os::InputFile>(word.substr(1));
  return std::make_unique<MemorySource>(as_bytes(word));
}

void warn_of_gaps(const api::Json& coverage) {
  const api::Json& lost = coverage.at("lost");
  const auto events = lost.at("events").get<uint64_t>();
  const auto buffers = lost.at("buffers").get<uint64_t>();
  if (events > 0 || buffers > 0) {
    print_note(
        fmt::format("Warning: the recording lost {} and {}.", counted(events, "event"), counted(buffers, "buffer")));
  }
  if (lost.at("outages") != 0) print_note("Warning: the recording was interrupted.");
  if (coverage.at("expired") == true) print_note("Note: the trace's oldest events have expired.");
}

ExitCode query(const Values& values) {
  refuse_together(values, "--json", "--csv");
  const std::unique_ptr<ByteSource> sql = sql_of(values.get("SQL"));
  const Connection connection(values);
  api::NamedTexts parameters;
  if (values.has("--timeout")) parameters.emplace_back("timeout", values.get("--timeout"));
  http::ClientRequest request =
      connection.request("POST", "/traces/" + api::percent_encode(values.get("TRACE")) + "/query", parameters);
  request.body = sql.get();
  const api::Json result = connection.call(request);

  if (values.has("--json")) {
    print_json(result);
  } else {
    print_lines(values.has("--csv") ? to_csv(result) : to_table(result));
    warn_of_gaps(result.at("coverage"));
  }
  return ExitCode::kSuccess;
}

}  // namespace

Command query_command() {
  return {
      .name = "query",
      .summary = "Run read-only SQL on a trace",
      .options = with_connection_options({{.name = "TRACE", .help = "An id, a name, latest or live", .required = true},
                                          {.name = "SQL", .help = "One SELECT, or @FILE", .required = true},
                                          {"--timeout", "SPAN", "When to give up (default: 10s)"},
                                          {"--json", "", "Print the API's reply", Option::Arity::kFlag},
                                          {"--csv", "", "Print CSV, safe for spreadsheets", Option::Arity::kFlag}}),
      .examples = {"etwlens query latest \"SELECT name, count(*) FROM events GROUP BY 1 ORDER BY 2 DESC\"",
                   "etwlens query boot.etl \"@slow.sql\" --csv"},
      .run = query};
}

}  // namespace etwlens::cli
