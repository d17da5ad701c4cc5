#include "service/doctor/doctor.h"

#include <cstdlib>

#include <fmt/core.h>

#include "api/log.h"
#include "service/cli/commands.h"
#include "service/cli/location.h"
#include "service/cli/terminal.h"
#include "service/doctor/subject.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::cli {
namespace {

constexpr const char* kReportName = "etwlens-doctor.txt";

ExitCode exit_code_of(doctor::Outcome outcome) {
  switch (outcome) {
    case doctor::Outcome::kHealthy: return ExitCode::kSuccess;
    case doctor::Outcome::kNotElevated: return ExitCode::kDenied;
    case doctor::Outcome::kNoEtw: return ExitCode::kNoEtw;
    default: return ExitCode::kFailure;
  }
}

ExitCode run_doctor(const Values& values) {
  const doctor::Environment environment{
      .data_folder = data_folder(values), .program = os::executable_path(), .is_elevated = os::is_elevated()};
  const doctor::Redactor redact = doctor::Redactor::for_this_user(environment.data_folder);
  log::set_level(log::Level::kError);  // a session's warnings are in the findings

  // Written as it grows, so that a crash leaves all up to the step that caused it.
  std::optional<os::OutputFile> report;
  const auto say = [&](const std::string& text) {
    if (!report) report.emplace(os::absolute_path(values.find("--output").value_or(kReportName)));
    report->append(as_bytes(text));
    print_lines(text);
  };
  const doctor::Examination examination =
      doctor::examine(environment, values.find("--only").value_or(""),
                      [&](const doctor::Finding& finding) { say(to_text(finding, redact)); });
  say('\n' + doctor::summary(examination.findings) + '\n');
  print_note("The report is in " + report->path() + ". It holds no token and no user's name.");

  const ExitCode code = exit_code_of(examination.outcome);
  if (examination.has_abandoned_step) std::_Exit(static_cast<int>(code));
  return code;
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Try each source on this machine, and write a report",
          .options = {{"--output", "FILE", fmt::format("The report (default: {})", kReportName)},
                      {"--only", "WORD", "Only the steps with this in their names, such as heap, ipt or wpr"},
                      data_dir_option()},
          .examples = {"etwlens doctor", "etwlens doctor --only ipt"},
          .notes = "Run it elevated. It exits with 1 if a step failed, 4 if it is not elevated, and 5 without ETW.",
          .run = run_doctor};
}

Command doctor_subject_command() {
  return {.name = doctor::kSubjectCommand,
          .summary = "Be the program that doctor watches",
          .options = {{"FOLDER", "", "For a file of its own", Option::Arity::kOne, true}},
          .run = [](const Values& values) {
            doctor::be_subject(values.get("FOLDER"));
            return ExitCode::kSuccess;
          }};
}

}  // namespace etwlens::cli
