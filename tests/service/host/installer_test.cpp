#include "service/host/installer.h"

#include <doctest/doctest.h>

#include "service/host/hosted_service.h"
#include "service/service.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "tests/support/errors.h"
#include "tests/support/service/fake_scm.h"
#include "tests/support/service/fake_windows.h"
#include "tests/support/temp_folder.h"

namespace etwlens::host {
namespace {

using namespace std::chrono_literals;
using testing::contains;
using testing::error_from;

std::string text_of(const std::string& path) {
  return std::string(as_text(os::read_file(path, 1000)));
}

struct Machine {
  Machine() { scm.program_folder = folder.file("Program Files"); }

  std::string write(std::string_view name, std::string_view content) const {
    os::write_file_atomically(folder.file(name), as_bytes(content));
    return folder.file(name);
  }

  Installation install_and_start() {
    installer.install({.program = write("download.exe", "first"), .data_folder = data, .port = 7400});
    const os::FolderLock as_the_service_does(data);
    return installer.start();
  }

  testing::TempFolder folder;
  std::string data = os::absolute_path(folder.file("my data"));
  testing::FakeScm scm;
  Installer installer{scm};
};

TEST_CASE("the service's command line quotes its paths, and is read back") {
  const Installation installation{R"(C:\Program Files\etwlens\etwlens.exe)", R"(D:\Bob's data)", 7400};
  CHECK(installation.command_line() ==
        R"("C:\Program Files\etwlens\etwlens.exe" service run --data-dir "D:\Bob's data" --port 7400)");
  CHECK(Installation::parse(installation.command_line()) == installation);
  CHECK(Installation::parse(Installation{"a", "b"}.command_line()) == Installation{"a", "b"});
  CHECK_FALSE(Installation::parse(R"(C:\other.exe -k)"));
  CHECK_FALSE(Installation::parse(R"("a" service run --data-dir "b" --port 99999)"));
}

TEST_CASE_FIXTURE(Machine, "install copies the program, and registers a service that restarts and has few privileges") {
  const Installation installed = install_and_start();
  CHECK(installed.program == os::join(os::join(scm.program_folder, "etwlens"), "etwlens.exe"));
  CHECK(text_of(installed.program) == "first");
  CHECK(scm.status.state == State::kRunning);
  CHECK(scm.recovery.restart_delays.size() == 3);
  CHECK(scm.recovery.also_after_exit_with_error);
  CHECK(scm.privileges == std::vector<std::string>{"SeSystemProfilePrivilege", "SeDebugPrivilege",
                                                   "SeProfileSingleProcessPrivilege", "SeChangeNotifyPrivilege"});
  CHECK(scm.preshutdown_timeout > Deadlines().stop);
  CHECK(scm.has_event_source);
}

TEST_CASE_FIXTURE(Machine, "installing again replaces the program, and keeps the data folder and the port") {
  const Installation first = install_and_start();
  CHECK(installer.install({.program = write("new.exe", "second")}) == first);
  CHECK(scm.status.state == State::kStopped);
  CHECK(text_of(first.program) == "second");
  CHECK(os::list_folder(os::parent_folder(first.program)) == std::vector<std::string>{"etwlens.exe"});
  CHECK(installer.install({.program = first.program}) == first);
  CHECK(text_of(first.program) == "second");
}

TEST_CASE_FIXTURE(Machine, "install keeps the symbol options, with absolute paths and without a password") {
  const std::string program = install_and_start().program;
  installer.install({.program = program, .symbols = {.path = "srv*mine", .microsoft = true, .proxy = "proxy:3128"}});
  const config::SymbolChoices expected = {"srv*" + os::absolute_path("mine"), true, "proxy:3128"};
  CHECK(installer.installation()->symbols == expected);
  CHECK(installer.install({.program = program}).symbols == expected);
  const auto with_password = [&] { installer.install({.program = program, .symbols = {.proxy = "bob:x@proxy:1"}}); };
  CHECK(contains(error_from(with_password).remedy(), "symbols.proxy"));
  CHECK(installer.install({.program = program, .symbols = {.path = ""}}).symbols.whole_path().empty());
}

TEST_CASE_FIXTURE(Machine, "install copies the configuration, keeps the one before, and lets it set the port") {
  const std::string program = install_and_start().program;
  installer.install({.program = program, .config_file = write("a.json", R"({"port": 1})")});
  CHECK_FALSE(installer.install({.program = program, .config_file = write("b.json", R"({"port": 2})")}).port);
  CHECK(text_of(os::join(data, "config.json")) == R"({"port": 2})");
  CHECK(text_of(os::join(data, "config.json.old")) == R"({"port": 1})");
}

TEST_CASE_FIXTURE(Machine, "a bad configuration leaves the running service as it is") {
  const std::string program = install_and_start().program;
  for (const char* bad : {R"({"prot": 1})", R"({"always_on": {"sources": ["loadr"]}})"}) {
    const InstallRequest request{.program = write("new.exe", "second"), .config_file = write("bad.json", bad)};
    CHECK(contains(error_from([&] { installer.install(request); }).remedy(), "Did you mean"));
  }
  CHECK(scm.status.state == State::kRunning);
  CHECK(text_of(program) == "first");
}

TEST_CASE_FIXTURE(Machine, "a data folder on the network is refused") {
  const InstallRequest request{.program = write("new.exe", "second"), .data_folder = R"(\\made-up\share\data)"};
  CHECK(contains(error_from([&] { installer.install(request); }).remedy(), "local disk"));
  CHECK_FALSE(scm.registration);
}

TEST_CASE_FIXTURE(Machine, "start checks the data folder before it changes anything there") {
  install_and_start();
  installer.stop();
  os::remove(data);
  write("my data", "not a folder");
  CHECK(error_from([&] { installer.start(); }).code() == ErrorCode::kForbidden);
  CHECK(scm.status.state == State::kStopped);
}

TEST_CASE_FIXTURE(Machine, "without elevation nothing is changed, and the advice is to elevate") {
  scm.elevated = false;
  const Error error = error_from([&] { install_and_start(); });
  CHECK(error.code() == ErrorCode::kForbidden);
  CHECK(contains(error.remedy(), "Run as administrator"));
  CHECK_FALSE(os::exists(data));
  CHECK(error_from([&] { installer.stop(); }).code() == ErrorCode::kForbidden);
  CHECK_FALSE(installer.status());
}

TEST_CASE_FIXTURE(Machine, "a start that fails gives the service's own words, and never stale ones") {
  scm.on_start = [&] {
    note_failure(data, Error(ErrorCode::kConflict, "Port 7400 is in use.", "Choose another."));
    return false;
  };
  const Error error = error_from([&] { install_and_start(); });
  CHECK(error.detail() == "The service did not start. Port 7400 is in use.");
  CHECK(error.remedy() == "Choose another.");
  scm.on_start = [] { return false; };
  CHECK(contains(error_from([&] { installer.start(); }).remedy(), "Get-WinEvent"));
}

TEST_CASE_FIXTURE(Machine, "each obstacle in the Service Control Manager names its remedy") {
  CHECK(contains(error_from([&] { installer.start(); }).remedy(), "service install"));
  scm.is_marked_for_delete = true;
  CHECK(contains(error_from([&] { install_and_start(); }).remedy(), "Close the Services window"));
  scm.is_marked_for_delete = false;
  install_and_start();
  scm.hangs_when_stopping = true;
  CHECK(error_from([&] { installer.stop(); }).code() == ErrorCode::kDeadline);
  CHECK(scm.slept < 1min);
  scm.registration->command_line = "other.exe";
  CHECK(contains(error_from([&] { install_and_start(); }).detail(), "not set up by this program"));
}

TEST_CASE_FIXTURE(Machine, "uninstall undoes changes once the service has stopped, and keeps the data unless asked") {
  install_and_start();
  std::vector<std::string> undone;
  const auto undo = [&](const std::string& where) {
    CHECK(scm.status.state == State::kStopped);
    undone.push_back(where);
  };
  CHECK(installer.uninstall({.data_folder = folder.file("elsewhere"), .undo = undo}) == data);
  CHECK(undone == std::vector{data});
  CHECK_FALSE(scm.registration);
  CHECK_FALSE(scm.has_event_source);
  CHECK(os::list_folder(scm.program_folder).empty());
  CHECK(os::exists(data));

  installer.uninstall({.data_folder = data, .delete_data = true, .undo = undo});
  CHECK_FALSE(os::exists(data));
}

TEST_CASE_FIXTURE(Machine, "uninstall deletes neither a folder that is not ours nor a journal that was not undone") {
  write("letter.txt", "dear");
  CHECK(error_from([&] { installer.uninstall({folder.path(), true, {}}); }).code() == ErrorCode::kNotFound);
  CHECK(os::exists(folder.file("letter.txt")));

  install_and_start();
  const auto fail = [](const std::string&) { throw Error(ErrorCode::kForbidden, "Denied.", "Elevate."); };
  error_from([&] { installer.uninstall({data, true, fail}); });
  CHECK(scm.registration);
  CHECK(os::exists(data));
}

TEST_CASE_FIXTURE(Machine, "uninstall stops the logger that a crash left, and nobody else's") {
  testing::FakeWindows windows;
  windows.etw.start_foreign("Someone else's");
  service::Settings settings{.data_folder = data, .port = 0, .always_on = api::CaptureRequest()};
  settings.retention.min_free_bytes = 0;
  settings.system = windows.system();
  settings.probes = nullptr;
  std::optional<service::Service> service(settings);
  CHECK(error_from([&] { undo_changes(windows.system(), nullptr, data); }).code() == ErrorCode::kConflict);
  windows.crash([&] { service.reset(); });
  REQUIRE(windows.etw.session_names().size() == 2);

  undo_changes(windows.system(), nullptr, data);
  CHECK(windows.etw.session_names() == std::vector<std::string>{"Someone else's"});
}

}  // namespace
}  // namespace etwlens::host
