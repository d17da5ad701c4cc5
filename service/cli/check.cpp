#include <fmt/core.h>

#include "api/printable.h"
#include "service/cli/commands.h"
#include "service/cli/location.h"
#include "service/cli/terminal.h"
#include "service/data_folder.h"

namespace etwlens::cli {
namespace {

ExitCode run_check(const Values& values) {
  const std::string folder = data_folder(values);
  const storage::CheckReport report = service::check_data_folder(folder);
  for (const storage::Damage& damage : report.damage) {
    print_lines(fmt::format("{}\n  {}\n  {}\n\n", api::printable(damage.item), api::printable(damage.cause),
                            api::printable(damage.remedy)));
  }
  print_lines(fmt::format("Checked {}\nTraces: {}\nEvents: {}\nArtifacts: {}\nDamaged: {}\n", folder, report.traces,
                          report.events, report.artifacts, report.damage.size()));
  return report.damage.empty() ? ExitCode::kSuccess : ExitCode::kDamaged;
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .summary = "Look for damage in the data folder of a stopped service",
          .options = {data_dir_option()},
          .examples = {"etwlens check", "etwlens check --data-dir backup"},
          .notes = "It reads all that is stored, and changes nothing. It exits with 6 if it finds damage.",
          .run = run_check};
}

}  // namespace etwlens::cli
