#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/printable.h"
#include "decoder/base/units.h"
#include "service/cli/commands.h"
#include "service/cli/option_values.h"
#include "service/cli/table.h"
#include "service/cli/terminal.h"
#include "service/cli/watched_call.h"
#include "storage/os/folder.h"

namespace etwlens::cli {
namespace {

std::string joined_words(const std::vector<std::string>& words, std::string_view separator) {
  std::string list;
  for (const std::string& word : words) list += fmt::format("{}{}", list.empty() ? "" : separator, word);
  return list;
}

api::NamedTexts bundle_query(const Values& values) {
  api::NamedTexts query;
  for (const std::string name : {"from", "to", "process", "pid"}) {
    if (values.has("--" + name)) query.emplace_back(name, joined_words(values.all("--" + name), ","));
  }
  for (const std::string name : {"images", "redact"}) {
    if (values.has("--" + name)) query.emplace_back(name, "true");
  }
  return query;
}

void print_items(const api::Json& items, const std::vector<std::string>& columns) {
  if (items.empty()) return;
  api::Json rows = api::Json::array();
  for (const api::Json& item : items) {
    api::Json row = api::Json::array();
    for (const std::string& column : columns) {
      const api::Json& cell = item.at(column);
      if (cell.is_array()) {
        row.push_back(joined_words(cell.get<std::vector<std::string>>(), " "));
      } else {
        row.push_back(cell.is_null() ? api::Json("") : cell);
      }
    }
    rows.push_back(std::move(row));
  }
  print_lines(to_table({{"columns", columns}, {"rows", rows}}) + '\n');
}

void print_bundle_contents(const api::Json& contents) {
  const bool is_redacted = contents.at("redacted").get<bool>();
  std::vector<std::string> type_columns = {"events", "provider_name", "name"};
  if (is_redacted) type_columns.insert(type_columns.end(), {"dropped_payloads", "redacted_fields"});
  print_items(contents.at("types"), type_columns);
  print_items(contents.at("processes"), {"events", "pid", "name", "command_line"});
  print_items(contents.at("manifests"), {"bytes", "providers"});
  print_items(contents.at("images"), {"bytes", "key", "name"});

  const api::Json& coverage = contents.at("coverage");
  print_lines(fmt::format("{} over {}, with {} and {}: a file of {}.\n",
                          counted(contents.at("events").get<uint64_t>(), "event"),
                          readable_duration(coverage.at("to").get<Nanos>() - coverage.at("from").get<Nanos>()),
                          counted(contents.at("heap_snapshots").get<uint64_t>(), "heap snapshot"),
                          counted(contents.at("ipt_events").get<uint64_t>(), "Intel PT path"),
                          readable_bytes(contents.at("bytes").get<int64_t>())));
  for (const api::Json& image : contents.at("images")) {
    if (!image.at("bytes").is_null()) continue;
    print_note(fmt::format("Warning: {} is not at hand, so it is left out.", image.at("name").get<std::string>()));
  }
  if (contents.at("ipt_events") != 0 && contents.at("images").empty()) {
    print_note("Note: it has no images to decode Intel PT with. --images adds those of the trace's modules.");
  }
  if (!is_redacted) {
    print_note("Note: it holds command lines, user names and addresses as they are. --redact removes them.");
  } else if (const auto names = contents.at("private_names").get<std::vector<std::string>>(); !names.empty()) {
    print_lines(fmt::format("Names found and removed: {}\n", api::printable(joined_words(names, ", "))));
  }
}

ExitCode make_bundle(const Values& values) {
  refuse_together(values, "--output", "--json");
  const Connection connection(values);
  const std::string route = fmt::format("/traces/{}/bundle", api::percent_encode(values.get("TRACE")));
  if (const std::optional<std::string> path = values.find("--output")) {
    connection.save(connection.request("GET", route, bundle_query(values)), *path);
    print_lines(fmt::format("Wrote {} ({}), {}.\n", api::printable(*path),
                            readable_bytes(static_cast<int64_t>(os::file_size(*path))),
                            values.has("--redact") ? "redacted" : "not redacted"));
    return ExitCode::kSuccess;
  }
  const api::Json contents =
      watched_call(connection, connection.request("GET", route + "/contents", bundle_query(values)), "reading");
  if (values.has("--json")) {
    print_json(contents);
  } else {
    print_bundle_contents(contents);
    print_note("No file was made. Add --output FILE.etwb to make it.");
  }
  return ExitCode::kSuccess;
}

}  // namespace

Command bundle_command() {
  return {.name = "bundle",
          .summary = "Show or save part of a trace as one file to share",
          .options = with_connection_options(
              {{.name = "TRACE", .help = "An id, a name, latest or live", .required = true},
               {"--from", "TIME", "RFC 3339, a span since the start (2s) or before the end (-5m)"},
               {"--to", "TIME", "Up to this time"},
               {"--process", "NAME", "Only the processes with this name", Option::Arity::kMany},
               {"--pid", "PID", "Only the process with this id, and those named", Option::Arity::kMany},
               {"--images", "", "Add the images that its Intel PT paths need", Option::Arity::kFlag},
               {"--redact", "", "Remove command lines, user and machine names, and addresses", Option::Arity::kFlag},
               {"--output", "FILE", "Save it; without this, its contents are shown"},
               {"--json", "", "Show the contents as the API gives them", Option::Arity::kFlag}}),
          .examples = {"etwlens bundle live --from -2m --process app.exe --redact",
                       "etwlens bundle latest --images --redact --output hang.etwb"},
          .run = make_bundle};
}

}  // namespace etwlens::cli
