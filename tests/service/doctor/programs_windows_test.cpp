#include <doctest/doctest.h>

#include "service/capture/etw/etw_api.h"
#include "service/doctor/program_api.h"
#include "tests/support/errors.h"

namespace etwlens::doctor {
namespace {

using namespace std::chrono_literals;

std::string system_program(const std::string& name) {
  return etw::real_system()->machine.windows_folder() + "\\System32\\" + name;
}

TEST_CASE("a child takes lines, and gives its output and its exit code") {
  const std::unique_ptr<Child> shell = real_programs()->launch(system_program("cmd.exe"), {"/d", "/q"}, 120s);
  shell->write_line("echo made-up& exit 7\r");
  std::string output;
  while (const std::optional<std::string> line = shell->read_line()) output += *line;
  CHECK(testing::contains(output, "made-up"));
  CHECK(shell->exit_code() == 7);
}

TEST_CASE("a child that does not end, and a program that is not there, are errors") {
  const std::unique_ptr<Child> shell = real_programs()->launch(system_program("cmd.exe"), {"/d", "/q"}, 0s);
  CHECK(testing::error_from([&] { shell->exit_code(); }).code() == ErrorCode::kDeadline);
  const auto launch_missing = [] { real_programs()->launch(system_program("made-up.exe"), {}, 1s); };
  CHECK(testing::error_from(launch_missing).code() == ErrorCode::kNotFound);
}

}  // namespace
}  // namespace etwlens::doctor
