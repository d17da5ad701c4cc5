#include "service/doctor/doctor.h"

#include <algorithm>
#include <deque>
#include <future>
#include <thread>
#include <utility>

#include <doctest/doctest.h>

#include "decoder/dump/tasks.h"
#include "decoder/ipt/input/payload.h"
#include "decoder/waits/scene.h"
#include "decoder/writers/etl_writer.h"
#include "decoder/writers/heap_writer.h"
#include "decoder/writers/kernel_events.h"
#include "service/capture/ipt_option.h"
#include "service/doctor/subject.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "tests/support/errors.h"
#include "tests/support/service/fake_hangs.h"
#include "tests/support/service/fake_probes.h"
#include "tests/support/service/fake_windows.h"
#include "tests/support/temp_folder.h"

namespace etwlens::doctor {
namespace {

using testing::contains;
using Words = std::vector<std::string>;

constexpr uint32_t kSubjectPid = 4242;
constexpr uint64_t kWprOption = 0x5030001;

writers::OwnedEvent image_load(int64_t time) {
  return writers::image(writers::Life::kStart, {time}, {kSubjectPid, R"(C:\made-up.dll)", 0x10000, 0x1000});
}

// Beside a block of another stack.
writers::HeapStream heap_with(int64_t leaked_blocks) {
  writers::HeapContent heap{.handle = 0x10000, .blocks = {{0x10000, 16, 1}}};
  for (uint64_t block = 0; std::cmp_less(block, leaked_blocks); ++block) {
    heap.blocks.push_back({0x20000 + block * 0x2000, kLeakedBlockBytes, 2});
  }
  return writers::write_heap_stream({{1, {0x401000}}, {2, {0x402000}}}, {heap});
}

class FakeChild final : public Child {
 public:
  std::function<void(const std::string&)> on_order;
  std::deque<std::string> output;
  uint32_t code = 0;

  uint32_t pid() const override { return kSubjectPid; }
  void write_line(const std::string& line) override {
    on_order(line);
    output.push_back(line);
  }
  std::optional<std::string> read_line() override {
    if (output.empty()) return std::nullopt;
    std::string line = output.front();
    output.pop_front();
    return line;
  }
  uint32_t exit_code() override { return code; }
};

// A made-up machine, whose subject loads an image, and whose wpr.exe writes `wpr_events`.
class Patient : public ProgramApi {
 public:
  testing::TempFolder folder;
  testing::FakeWindows windows;
  testing::FakeProbes probes;
  std::shared_ptr<testing::FakeHangs> hangs = std::make_shared<testing::FakeHangs>(probes);
  Environment environment{folder.file("data"), "etwlens.exe", true,  windows.system(),
                          probes.system(),     this,          hangs, hangs};
  std::function<void(const std::string&)> on_order = [this](const std::string& order) {
    if (order == kOrderWork) windows.etw.write(image_load(windows.machine.counter()));
  };
  std::vector<writers::OwnedEvent> wpr_events = {image_load(1)};
  bool has_wpr = true;
  std::string wpr_fails_at;
  Words wpr_calls;

  std::unique_ptr<Child> launch(const std::string& program, const Words& arguments,
                                std::chrono::seconds /*patience*/) override {
    auto child = std::make_unique<FakeChild>();
    child->on_order = on_order;
    if (program == environment.program) return child;
    CHECK(program == R"(C:\Windows\System32\wpr.exe)");
    if (!has_wpr) throw Error(ErrorCode::kNotFound, "No such file.", "None.");
    const std::string& verb = wpr_calls.emplace_back(arguments.front());
    if (verb != "-snapshotconfig")
      CHECK(Words(arguments.end() - 2, arguments.end()) == Words{"-instancename", "etwlens-doctor"});
    if (verb == "-start") CHECK(os::exists(arguments[1].substr(0, arguments[1].rfind('!'))));
    if (verb == "-stop") os::write_file_atomically(arguments[1], writers::write_etl(wpr_events));
    if (verb == wpr_fails_at) {
      child->output = {"", "Made-up trouble."};
      child->code = 0xC5583001;
    }
    return child;
  }

  // The finding of the one step.
  Finding try_step(const std::string& name) {
    examination = examine(environment, name, [](const Finding&) {});
    const auto found = std::ranges::find(examination.findings, name, &Finding::name);
    REQUIRE(found != examination.findings.end());
    return *found;
  }

  Examination examination;
};

TEST_CASE_FIXTURE(Patient, "doctor passes a source that delivers, and leaves neither a logger nor a file") {
  const Finding finding = try_step("source loader");
  CHECK(finding.verdict == Verdict::kPassed);
  CHECK(finding.detail.starts_with("Events received: 1."));
  CHECK(examination.outcome == Outcome::kHealthy);
  CHECK(windows.etw.session_names().empty());
  CHECK(os::list_folder(environment.data_folder).empty());
}

TEST_CASE_FIXTURE(Patient, "doctor fails a silent source only if it is sure to speak") {
  CHECK(try_step("source context_switches").verdict == Verdict::kFailed);
  CHECK(examination.outcome == Outcome::kFailed);
  CHECK(try_step("source network").verdict == Verdict::kUnproven);
  CHECK(examination.outcome == Outcome::kHealthy);
}

TEST_CASE_FIXTURE(Patient, "doctor names a missing privilege, and the lack of a free logger") {
  windows.machine.has_profile_privilege = false;
  CHECK(contains(try_step("privileges").detail, "lacks SeSystemProfilePrivilege"));
  CHECK(try_step("logger").verdict == Verdict::kPassed);
  for (size_t index = 0; index < testing::FakeEtw::kSystemLoggers; ++index)
    windows.etw.start_foreign(std::to_string(index));
  const Finding finding = try_step("logger");
  CHECK(finding.verdict == Verdict::kFailed);
  CHECK(contains(finding.remedy, "logman"));
  CHECK(windows.etw.session_names().size() == testing::FakeEtw::kSystemLoggers);
}

TEST_CASE_FIXTURE(Patient, "a machine without Intel PT or WPR is healthy") {
  windows.machine.intel_pt = has_wpr = false;
  for (const char* step : {"ipt path by session", "wpr ipt", "wpr power"}) {
    CHECK(try_step(step).verdict == Verdict::kUnavailable);
    CHECK(examination.outcome == Outcome::kHealthy);
  }
}

TEST_CASE_FIXTURE(Patient, "without elevation, under Wine and on Linux doctor says so, and tries nothing") {
  const auto expect = [&](Outcome outcome, std::string_view reason) {
    examination = examine(environment, "", [](const Finding&) {});
    CHECK(examination.outcome == outcome);
    CHECK(examination.findings.at(2).verdict == Verdict::kUnavailable);
    CHECK(contains(examination.findings.at(2).detail, reason));
  };
  environment.is_elevated = false;
  expect(Outcome::kNotElevated, "administrator");
  windows.act_as_wine();
  expect(Outcome::kNoEtw, "Wine");
  environment.system = nullptr;
  expect(Outcome::kNoEtw, "Windows");
  CHECK(std::ranges::count(windows.etw.calls(), "Start") == 0);
  CHECK_FALSE(os::exists(environment.data_folder));
}

TEST_CASE_FIXTURE(Patient, "doctor keeps WPR's option word, and tells which events only WPR recorded") {
  const ByteBuffer ring(16);
  const ipt::Payload payload{.pid = kSubjectPid, .tid = 1, .option = kWprOption, .ring = ring};
  wpr_events.insert(wpr_events.end(), 60, writers::OwnedEvent({2}, ipt::processor_trace_type(), payload.serialize()));
  windows.etw.accepts_ipt_option = [](uint64_t option) { return (option >> 24) >= 3; };
  const Finding finding = try_step("wpr ipt");
  CHECK(wpr_calls == Words{"-cancel", "-start", "-stop"});
  CHECK(capture::learned_ipt_option(environment.data_folder) == kWprOption);
  CHECK(finding.verdict == Verdict::kUnproven);
  CHECK(contains(finding.detail, "We recorded 1 of WPR's 2 kinds"));
  CHECK(contains(finding.detail, "ProcessorTrace"));
  CHECK(contains(finding.detail, "0x5030001"));
}

TEST_CASE("an option word from a newer etwlens is neither used nor replaced, and a damaged one is replaced") {
  const testing::TempFolder folder;
  const std::string path = folder.file("ipt-option.json");
  CHECK_FALSE(capture::learned_ipt_option(folder.path()));
  os::write_file_atomically(path, as_bytes(R"({"version": 2, "option": "0x1"})"));
  CHECK_FALSE(capture::learned_ipt_option(folder.path()));
  CHECK(testing::error_from([&] { capture::keep_ipt_option(folder.path(), 1); }).code() == ErrorCode::kConflict);
  for (const char* damaged : {"", "[]", "0x1", R"({"version": 1, "option": "soon"})"}) {
    os::write_file_atomically(path, as_bytes(damaged));
    CHECK_FALSE(capture::learned_ipt_option(folder.path()));
    capture::keep_ipt_option(folder.path(), kWprOption);
    CHECK(capture::learned_ipt_option(folder.path()) == kWprOption);
  }
}

TEST_CASE_FIXTURE(Patient, "doctor passes recordings that agree, and cancels a WPR that fails") {
  CHECK(try_step("wpr power").verdict == Verdict::kPassed);
  wpr_fails_at = "-singlesnapshot";
  wpr_calls.clear();
  CHECK(try_step("wpr heap").detail == "wpr -singlesnapshot failed with 0xc5583001: Made-up trouble.");
  CHECK(wpr_calls == Words{"-cancel", "-snapshotconfig", "-start", "-singlesnapshot", "-cancel"});
}

TEST_CASE_FIXTURE(Patient, "doctor finds the subject's known leak, and fails a snapshot that lacks it") {
  probes.processes.add(kSubjectPid, {.heap_stream = heap_with(1).bytes});
  int64_t blocks = kLeakedBlocks;
  on_order = [&](const std::string& order) {
    const writers::HeapStream stream = heap_with(order == kOrderLeak ? blocks : 0);
    probes.processes.change(kSubjectPid, [&](testing::FakeProcess& process) { process.heap_stream = stream.bytes; });
  };
  CHECK(try_step("heap leak by query").verdict == Verdict::kPassed);
  CHECK_FALSE(probes.processes.get(kSubjectPid).is_tracking);
  blocks = 999;
  const Finding finding = try_step("heap leak by query");
  CHECK(finding.verdict == Verdict::kFailed);
  CHECK(contains(finding.detail, "in 999 blocks"));
}

TEST_CASE_FIXTURE(Patient, "doctor finds the known leak between two snapshots of a session") {
  probes.processes.add(kSubjectPid, {});
  on_order = [&](const std::string& order) {
    windows.machine.advance(kNanosPerSecond);
    const bool has_leaked = order == kOrderLeak;
    windows.etw.provider_states = writers::snapshot_events(
        heap_with(has_leaked ? kLeakedBlocks : 0), {{windows.machine.counter()}, kSubjectPid, 1, has_leaked ? 2U : 1U});
  };
  CHECK(try_step("heap leak by session").verdict == Verdict::kPassed);
}

TEST_CASE_FIXTURE(Patient, "doctor decodes a known loop through the driver") {
  CHECK(try_step("ipt loop by driver").verdict == Verdict::kPassed);
}

TEST_CASE_FIXTURE(Patient, "doctor fails an IPT session that gives no path") {
  const Finding finding = try_step("ipt path by session");
  CHECK(finding.verdict == Verdict::kFailed);
  CHECK(contains(finding.detail, "Traces: 0."));
}

TEST_CASE_FIXTURE(Patient, "doctor passes wait chains only if Windows answers for the subject's threads") {
  constexpr uint32_t kTid = 11;
  hangs->listed = {{kSubjectPid, 0, "etwlens.exe", {{kTid, dump::kThreadWaiting, waits::kUserRequest}}}};
  hangs->chains[kTid] = {{{.type = capture::WaitNode::Type::kThread, .pid = kSubjectPid, .tid = kTid}}};
  CHECK(try_step("wait chains").verdict == Verdict::kPassed);
  hangs->chains[kTid].status = etw::Status::kAccessDenied;
  CHECK(contains(try_step("wait chains").detail, "would not tell"));
  CHECK(examination.outcome == Outcome::kFailed);
  probes.machine.wine = true;
  CHECK(try_step("wait chains").verdict == Verdict::kUnavailable);
}

TEST_CASE_FIXTURE(Patient, "doctor dumps the subject, tells of a refusal, and keeps no dump") {
  probes.processes.add(kSubjectPid, {});
  CHECK(try_step("process dump").detail == "A child process was dumped, with 2 modules.");
  CHECK(os::list_folder(environment.data_folder).empty());
  hangs->dump_status = etw::Status::kAccessDenied;
  CHECK(contains(try_step("process dump").detail, "did not allow"));
  CHECK(examination.outcome == Outcome::kFailed);
}

TEST_CASE_FIXTURE(Patient, "a step that hangs fails at its deadline, and doctor goes on") {
  std::promise<void> release;
  on_order = [released = release.get_future().share()](const std::string&) { released.wait(); };
  environment.step_deadline = std::chrono::milliseconds(10);
  CHECK(try_step("heap leak by query").detail == "It did not finish in 0.01 s.");
  CHECK(examination.has_abandoned_step);
  CHECK(examination.findings.back().name == "clean-up");
  release.set_value();
  while (os::exists(work_folder(environment.data_folder))) std::this_thread::sleep_for(environment.step_deadline);
}

TEST_CASE("a report holds no token, and no name or folder of the user") {
  Redactor redact;
  redact.add("0123abcd", "<token>");
  redact.add(R"(C:\Users\Al)", "<home>");
  redact.add("Al", "<user>");
  redact.add("", "<nothing>");
  const Finding finding{Verdict::kFailed, "c:/users/AL/x.etl for PC\\al:\nalso Bearer 0123abcd", "Ask Al.", "step"};
  CHECK(to_text(finding, redact) ==
        "FAILED      step: <home>/x.etl for PC\\<user>:\\nalso Bearer <token>\n            Ask <user>.\n");
  CHECK(summary({finding, {}, {}}) == "2 passed, 1 failed.");
}

}  // namespace
}  // namespace etwlens::doctor
