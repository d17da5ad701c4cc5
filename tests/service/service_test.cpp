#include "service/service.h"

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "service/cli/connection.h"
#include "storage/os/file.h"
#include "tests/support/service/fake_hangs.h"
#include "tests/support/service/fake_windows.h"
#include "tests/support/service/probe_api.h"
#include "tests/support/temp_folder.h"

namespace etwlens::service {
namespace {

constexpr uint32_t kServedPid = 40;

// The whole service, recording a made-up machine.
struct ServedMachine {
  ServedMachine() {
    windows.machine.first_time = FileTime::now();
    probes.processes.add(kServedPid, {});
  }

  api::Json call(const std::string& method, const std::string& route, const api::NamedTexts& query = {}) const {
    const cli::Connection connection(service->host(), settings.fixed_token.value());
    return connection.call(connection.request(method, route, query));
  }

  testing::TempFolder folder;
  testing::FakeWindows windows;
  testing::FakeProbes probes;
  Settings settings{.data_folder = folder.file("data"),
                    .port = 0,
                    .fixed_token = std::string(api::Credentials::kTokenBytes, 'a'),
                    .always_on = api::CaptureRequest(),
                    .retention = {.min_free_bytes = 0},
                    .system = windows.system(),
                    .probes = probes.system(),
                    .dumps = std::make_shared<testing::FakeHangs>(probes)};
  std::optional<Service> service;
};

TEST_CASE_FIXTURE(ServedMachine, "a stop that passes its deadline still turns heap tracking off") {
  service.emplace(settings);
  call("POST", "/heap/tracking", {{"pid", std::to_string(kServedPid)}});
  REQUIRE(probes.processes.get(kServedPid).is_tracking);

  windows.etw.set_stalled(true);
  CHECK_FALSE(service->stop_recording(0));
  CHECK_FALSE(probes.processes.get(kServedPid).is_tracking);
  windows.etw.set_stalled(false);
  CHECK(service->stop_recording(60 * kNanosPerSecond));
  CHECK(windows.etw.session_names().empty());
}

TEST_CASE_FIXTURE(ServedMachine, "a start on a port that is taken records nothing") {
  const http::Server other({}, [](const std::shared_ptr<http::Exchange>& /*exchange*/) {});
  settings.port = other.port();
  CHECK(testing::error_from([this] { service.emplace(settings); }).code() == ErrorCode::kConflict);
  CHECK(storage::Store(settings.data_folder).traces().empty());
}

TEST_CASE_FIXTURE(ServedMachine, "a rule's recording and dump do not become the latest trace, but a user's do") {
  settings.rules.rules = {api::parse_rule_request(R"({"name": "r", "when": "SELECT ts, 40 AS pid FROM events",
      "every": "100ms", "max_firings": 1, "actions": {"record": {"sources": "loader"}, "dump": true}})")};
  service.emplace(settings);
  api::Json actions;
  testing::eventually([&] {
    const api::Json firings = call("GET", "/firings").at("items");
    if (!firings.empty()) actions = firings[0].at("actions");
    return !actions.empty() && actions.back().at("state") != "pending";
  });
  for (const api::Json& action : actions) REQUIRE_MESSAGE(action.at("state") == "done", action.dump());
  CHECK(testing::contains(testing::error_from([&] { call("GET", "/traces/latest"); }).detail(), "by hand"));

  const api::Json dump = call("POST", "/dumps/process", {{"pid", std::to_string(kServedPid)}});
  CHECK(call("GET", "/traces/latest").at("id") == dump.at("trace"));
  const api::Json session = call("POST", "/sessions", {{"sources", "loader"}});
  CHECK(call("GET", "/traces/latest").at("id") == session.at("trace"));
}

TEST_CASE_FIXTURE(ServedMachine, "an unknown provider is blamed on the name only where ETW could have known it") {
  const auto refusal = [this] {
    service.emplace(settings);
    return testing::error_from([this] { call("POST", "/sessions", {{"providers", "Made-Up"}}); }).code();
  };
  CHECK(refusal() == ErrorCode::kInvalidArgument);
  settings.system = nullptr;
  CHECK(refusal() == ErrorCode::kUnsupported);
}

TEST_CASE("a full log is rotated, its oldest file goes, and the audit log stays") {
  constexpr size_t kFullBytes = 5 << 20;
  const testing::TempFolder folder;
  const auto text_of = [&folder](const char* name) {
    return std::string(as_text(os::read_file(folder.file(name), kFullBytes)));
  };
  os::write_file_atomically(folder.file("etwlens.log"), ByteBuffer(kFullBytes, 'x'));
  for (const char* name : {"etwlens.1.log", "etwlens.2.log", "etwlens.3.log"}) {
    os::write_file_atomically(folder.file(name), as_bytes(name));
  }
  {
    const log::Session session(folder.path());
    log::audit("Who did what.");
    log::info("One too many.");
  }
  CHECK(testing::contains(text_of("etwlens.log"), "One too many."));
  CHECK(os::file_size(folder.file("etwlens.1.log")) == kFullBytes);
  CHECK(text_of("etwlens.3.log") == "etwlens.2.log");
  CHECK(testing::contains(text_of("audit.log"), "Who did what."));
  CHECK(os::list_folder(folder.path()).size() == 5);
}

}  // namespace
}  // namespace etwlens::service
