#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/printable.h"
#include "decoder/archive/zip_writer.h"
#include "decoder/base/text.h"
#include "service/cli/commands.h"
#include "service/cli/interruption.h"
#include "service/cli/terminal.h"
#include "service/cli/watched_call.h"
#include "storage/os/file.h"
#include "storage/os/process.h"

namespace etwlens::cli {
namespace {

std::string name_of(const std::string& path) {
  return narrow_to_utf8(as_bytes(base_name(path)));
}

void report(const Values& values, const api::Json& trace) {
  if (values.has("--json")) {
    print_json(trace);
    return;
  }
  const auto name = trace.at("name").get<std::string>();
  print_lines(fmt::format("Imported {} as trace {}: {}.\n", api::printable(name), trace.at("id").get<std::string>(),
                          counted(trace.at("events").get<uint64_t>(), "event")));
  for (const api::Json& warning : trace.at("warnings")) print_note("Warning: " + warning.get<std::string>());
}

void upload(const Values& values, const Connection& connection, const std::string& path, const std::string& name) {
  const os::InputFile file(path);
  api::NamedTexts query = {{"name", values.find("--name").value_or(name)}};
  if (const std::optional<std::string> base = values.find("--umdh-base")) query.emplace_back("umdh_base", *base);
  http::ClientRequest request = connection.request("POST", "/traces", query);
  request.body = &file;
  report(values, watched_call(connection, std::move(request), "importing"));
}

ExitCode import_merged(const Values& values, const Connection& connection) {
  const std::vector<std::string>& paths = values.all("FILE");
  Progress& progress = interruptible_work();
  os::TempFile zip(os::system_temp_folder());
  archive::ZipWriter writer([&](Bytes piece) { zip.append(piece); });
  for (const std::string& path : paths) writer.add(name_of(path), os::InputFile(path), progress);
  writer.finish();
  upload(values, connection, zip.path(), name_of(paths.front()));
  return ExitCode::kSuccess;
}

// What would befall the remaining files too.
bool ends_the_run(const Error& error) {
  return dynamic_cast<const NotRunning*>(&error) != nullptr || error.code() == ErrorCode::kUnauthorized ||
         error.code() == ErrorCode::kCancelled;
}

ExitCode import_each(const Values& values, const Connection& connection) {
  const std::vector<std::string>& paths = values.all("FILE");
  ExitCode outcome = ExitCode::kSuccess;
  for (const std::string& path : paths) {
    try {
      upload(values, connection, path, name_of(path));
    } catch (const Error& error) {
      if (paths.size() == 1 || ends_the_run(error)) throw;
      print_error({error.code(), name_of(path) + ": " + error.detail(), error.remedy()});
      outcome = ExitCode::kFailure;
    }
  }
  return outcome;
}

ExitCode import_files(const Values& values) {
  const bool several = values.all("FILE").size() > 1;
  if (several && values.has("--name") && !values.has("--merge")) {
    throw Error(ErrorCode::kInvalidArgument, "--name names one trace, and each of these files would become one.",
                "Add --merge if they are parts of one recording, or import them one at a time.");
  }
  const Connection connection(values);
  return several && values.has("--merge") ? import_merged(values, connection) : import_each(values, connection);
}

}  // namespace

Command import_command() {
  return {.name = "import",
          .summary = "Send trace files to the running service",
          .options = with_connection_options(
              {{"FILE", "", "An .etl, dump, bundle, heap stream, UMDH or Intel PT file; also in gzip or zip",
                Option::Arity::kMany, true},
               {"--name", "NAME", "The trace's name (default: the file's)"},
               {"--merge", "", "The files are parts of one recording", Option::Arity::kFlag},
               {"--umdh-base", "BASE", "hex or decimal, for a UMDH diff that fits both"},
               {"--json", "", "Print each trace as the API gives it", Option::Arity::kFlag}}),
          .examples = {"etwlens import boot.etl memory.dmp", "etwlens import --merge --name run1 kernel.etl user.etl"},
          .run = import_files};
}

}  // namespace etwlens::cli
