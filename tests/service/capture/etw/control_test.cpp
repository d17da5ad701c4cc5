#include <doctest/doctest.h>

#include "decoder/events/kernel_names.h"
#include "decoder/events/providers.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "tests/service/capture/etw/rig.h"
#include "tests/support/errors.h"

namespace etwlens::etw {
namespace {

using namespace testing;
using capture::Plan;
using Strings = std::vector<std::string>;

Plan sampling(uint32_t rate) {
  return capture::make_plan({.cpu = {{.rate = rate}}});
}

Plan everything() {
  Plan plan = capture::make_plan({.sources = {"power", "heap_events", "files", "processor_trace", "context_switches"},
                                  .cpu = {{.rate = 4000, .pmc = {"cachemisses:5000"}}}});
  plan.pmc_counters = {"TotalCycles", "10"};
  plan.pmc_events = {events::hooks::kContextSwitch};
  return plan;
}

void check_nothing_is_left(Rig& rig) {
  CHECK(rig.fake.etw.session_names().empty());
  CHECK(rig.fake.etw.interval() == FakeEtw::kDefaultInterval);
  CHECK(rig.fake.etw.interval(FakeEtw::kCacheMisses) == 65'536);
  CHECK(!rig.fake.machine.exit_latency_percent());
  CHECK(!os::exists(os::join(rig.store.folder(), "sampling-journal.json")));
}

TEST_CASE("a session makes its calls in the recommended order") {
  Rig rig;
  rig.sources.emplace(rig.fake.system(), rig.options);
  rig.fake.etw.calls();
  Plan plan = sampling(2000);
  plan.providers = provider_plan({.capture_state_at_start = 0}).providers;
  plan.rundowns = {};
  rig.record(plan);
  CHECK(rig.fake.etw.calls() == Strings{"Set 5", "Start", "Open", "Process", "Set 3", "Set 4", "Enable", "CaptureState",
                                        "Stop", "Close", "Set 5"});
}

TEST_CASE("all that a plan names is switched on, and off again") {
  Rig rig;
  const Plan plan = everything();
  const auto recording = rig.start(plan);
  const FakeSession session = rig.fake.etw.session("-1");
  CHECK(session.masks == plan.masks);
  CHECK(session.stacks == plan.stacks);
  CHECK(session.properties.buffer_kb == plan.buffers.size_kb);
  CHECK(session.counters == std::vector{FakeEtw::kTotalCycles, FakeEtw::kCacheMisses});
  CHECK(session.counter_events == plan.pmc_events);
  CHECK(session.ipt_option == plan.processor_trace->options.front());
  CHECK(std::ranges::equal(session.ipt_triggers, plan.processor_trace->triggers));
  CHECK(session.providers.size() == plan.providers.size());
  CHECK(rig.fake.etw.interval() == 2500);
  CHECK(rig.fake.etw.interval(FakeEtw::kCacheMisses) == 5000);
  CHECK(rig.fake.etw.sampled_sources() == std::vector{FakeEtw::kCacheMisses});
  CHECK(rig.fake.machine.exit_latency_percent() == plan.exit_latency_percent.value());

  rig.fake.machine.advance(3 * kNanosPerSecond);
  CHECK(recording->source->now() == 3 * kNanosPerSecond);
  CHECK(recording->info.start == rig.fake.machine.first_time);
  CHECK(recording->info.os_build == 26100);
  recording->source->stop();
  CHECK(recording->sink.facts.at("import_optimization") == "on");
  CHECK(recording->sink.facts.at("retpoline") == "off");
  CHECK(recording->sink.warnings.empty());
  CHECK(recording->sink.interruptions.empty());
  check_nothing_is_left(rig);
}

TEST_CASE("every preset and source starts and stops within Windows' rules") {
  Rig rig;
  for (const capture::Description& entry : capture::all_presets()) {
    CHECK(rig.record(preset(std::string(entry.name)))->sink.warnings.empty());
  }
  for (const capture::Description& entry : capture::all_sources()) {
    CHECK(rig.record(plan_of({std::string(entry.name)}))->sink.warnings.empty());
  }
  check_nothing_is_left(rig);
}

TEST_CASE("each start failure names its remedy and undoes what was done") {
  struct Failure {
    const char* call;
    uint32_t code;
    ErrorCode expected;
    const char* remedy;
  };
  Rig rig;
  for (const Failure& failure : std::vector<Failure>{{"Set 5", 1314, ErrorCode::kForbidden, "elevated"},
                                                     {"Set 6", 1462, ErrorCode::kTooLarge, "fewer"},
                                                     {"Start", 5, ErrorCode::kForbidden, "elevated"},
                                                     {"Start", 1450, ErrorCode::kBusy, "logman"},
                                                     {"Start", 50, ErrorCode::kUnsupported, "host"},
                                                     {"Start", 112, ErrorCode::kDiskFull, "Free some space"},
                                                     {"Start", 87, ErrorCode::kInternal, "doctor"},
                                                     {"System 23", 0xC000026C, ErrorCode::kUnsupported, "AMD"},
                                                     {"System 23", 0xC0000003, ErrorCode::kUnsupported, "1803"},
                                                     {"System 23", 0xC0000022, ErrorCode::kForbidden, "elevated"},
                                                     {"System 23", 0xC0000303, ErrorCode::kConflict, "Stop the other"},
                                                     {"System 23", 0xC0000004, ErrorCode::kInternal, "doctor"},
                                                     {"System 24", 0xC0000296, ErrorCode::kConflict, "again"},
                                                     {"Open", 5, ErrorCode::kForbidden, "elevated"},
                                                     {"Process", 4201, ErrorCode::kConflict, "again"},
                                                     {"Set 3", 1462, ErrorCode::kTooLarge, "fewer"},
                                                     {"Set 9", 170, ErrorCode::kBusy, "logman"},
                                                     {"Set 8", 50, ErrorCode::kUnsupported, "Leave that out"},
                                                     {"Set 4", 8, ErrorCode::kBusy, "buffers"},
                                                     {"Enable", 1450, ErrorCode::kBusy, "logman"},
                                                     {"Enable", 5, ErrorCode::kForbidden, "protected"}}) {
    INFO(std::string(failure.call), " ", failure.code);
    rig.fake.etw.fail_next(failure.call, failure.code);
    const Error error = error_from([&] { rig.start(everything()); });
    CHECK(error.code() == failure.expected);
    CHECK(contains(error.remedy(), failure.remedy));
    check_nothing_is_left(rig);
  }
  CHECK(rig.record(everything())->sink.warnings.empty());
}

TEST_CASE("an unknown hardware counter is refused with those that there are") {
  Rig rig;
  const Error error = error_from([&] { rig.start(capture::make_plan({.cpu = {{.pmc = {"CacheMises"}}}})); });
  CHECK(contains(error.remedy(), "Timer, CacheMisses, TotalCycles"));
  check_nothing_is_left(rig);
}

TEST_CASE("a session goes on without what the account or the machine lacks, and says so") {
  Rig rig;
  rig.fake.machine.has_profile_privilege = false;
  rig.fake.machine.has_exit_latency = false;
  const auto recording = rig.record(plan_of({"cpu", "power"}), {writers::sample({1}, 8, 0x1000)});
  CHECK(recording->sink.warned_of("SeSystemProfilePrivilege"));
  CHECK(recording->sink.warned_of("exit latency"));
  CHECK(recording->sink.of(providers::kPerfInfo).empty());
}

TEST_CASE("machine-wide settings stay until the last of overlapping sessions ends") {
  Rig rig;
  Plan first_plan = sampling(2000);
  Plan second_plan = sampling(4000);
  first_plan.exit_latency_percent = second_plan.exit_latency_percent = 50;
  const auto first = rig.start(first_plan);
  const auto second = rig.start(second_plan);
  first->source->stop();
  CHECK(rig.fake.etw.interval() == 5000);
  CHECK(rig.fake.machine.exit_latency_percent() == 50U);
  second->source->stop();
  CHECK(first->sink.warnings.empty());
  CHECK(second->sink.warned_of("5000 instead of 2500"));
  check_nothing_is_left(rig);
}

TEST_CASE("an interval that another tool has set meanwhile is left") {
  Rig rig;
  const auto recording = rig.start(sampling(2000));
  const std::array<uint8_t, 8> others = {0, 0, 0, 0, 0x00, 0x20, 0, 0};
  rig.fake.etw.set_information(0, InfoClass::kInterval, others);
  recording->source->stop();
  CHECK(rig.fake.etw.interval() == 0x2000);
}

TEST_CASE("option words are tried in order, each in a new session") {
  Rig rig;
  Plan plan = preset("ipt");
  plan.processor_trace->options = {0x11, 0x22, 0x33};
  rig.fake.etw.accepts_ipt_option = [](uint64_t option) { return option >= 0x22; };
  CHECK(rig.record(plan)->sink.facts.at("ipt_option") == "0x22");
  rig.fake.etw.fail_next("System 24", 0xC000000D);
  CHECK(rig.record(plan)->sink.facts.at("ipt_option") == "0x33");
  plan.processor_trace->options = {0x11};
  CHECK(contains(error_from([&] { rig.start(plan); }).remedy(), "doctor"));
  check_nothing_is_left(rig);
}

TEST_CASE("loggers have fixed names, and a few slots") {
  Rig rig;
  std::vector<std::unique_ptr<Recording>> recordings;
  recordings.push_back(rig.start(preset("default"), true));
  for (size_t count = 0; count < kMaxSessions; ++count) recordings.push_back(rig.start(plan_of({"network"})));
  const Strings names = rig.fake.etw.session_names();
  CHECK(names.front().starts_with("etwlens-"));
  CHECK(names.front().ends_with("-always-on"));
  CHECK(error_from([&] { rig.start(plan_of({"network"})); }).code() == ErrorCode::kBusy);
  CHECK(error_from([&] { rig.start(preset("default"), true); }).code() == ErrorCode::kConflict);
  recordings[2]->source->stop();
  recordings[2] = rig.start(plan_of({"network"}));
  CHECK(rig.fake.etw.session_names() == names);
}

TEST_CASE("only kernel events take one of the machine's system loggers") {
  Rig rig;
  for (size_t index = 0; index < FakeEtw::kSystemLoggers; ++index) rig.fake.etw.start_foreign(std::to_string(index));
  CHECK(error_from([&] { rig.start(preset("default")); }).code() == ErrorCode::kBusy);
  CHECK(rig.record(provider_plan(), {writers::manifest_event({1}, kMadeUpProvider, 1, 0, {})})
            ->sink.of(kMadeUpProvider)
            .size() == 1);
}

TEST_CASE("after a crash our loggers and settings are reclaimed, and nobody else's") {
  Rig rig;
  rig.fake.etw.start_foreign("NT Kernel Logger");
  const TempFolder other_folder;
  const EtwSources other_service(rig.fake.system(), {.data_folder = other_folder.path()});
  auto always_on = rig.start(preset("default"), true);
  auto busy = rig.start(everything());
  const std::string journal = os::join(rig.store.folder(), "sampling-journal.json");
  const ByteBuffer noted = os::read_file(journal, 4096);
  rig.fake.crash([&] {
    always_on.reset();
    busy.reset();
    rig.sources.reset();
  });
  os::write_file_atomically(journal, noted);
  REQUIRE(rig.fake.etw.session_names().size() == 4);
  REQUIRE(rig.fake.etw.interval() == 2500);

  NotingSink other_sink;
  const auto other_source = other_service.make(plan_of({"network"}), true);
  other_source->start(other_sink);
  rig.sources.emplace(rig.fake.system(), rig.options);
  CHECK(rig.fake.etw.session_names().size() == 2);
  other_source->stop();
  CHECK(other_sink.interruptions.empty());
  CHECK(rig.fake.etw.session_names() == Strings{"NT Kernel Logger"});
  rig.fake.etw.stop_from_outside("NT Kernel Logger");
  check_nothing_is_left(rig);
}

TEST_CASE("a sampling journal from a newer etwlens is left as it is, and sessions still run") {
  Rig rig;
  const std::string journal = os::join(rig.store.folder(), "sampling-journal.json");
  constexpr std::string_view kNewer = R"({"version": 2})";
  os::write_file_atomically(journal, as_bytes(kNewer));
  rig.sources.emplace(rig.fake.system(), rig.options);
  rig.record(sampling(2000));
  CHECK(rig.fake.etw.interval() == FakeEtw::kDefaultInterval);
  CHECK(as_text(os::read_file(journal, 100)) == kNewer);
}

TEST_CASE("a logger that still has our name at a start is replaced") {
  Rig rig;
  auto recording = rig.start(plan_of({"network"}));
  rig.fake.crash([&] { recording.reset(); });
  rig.fake.etw.calls();
  recording = rig.start(plan_of({"loader"}));
  const Strings calls = rig.fake.etw.calls();
  CHECK(Strings(calls.begin(), calls.begin() + 3) == Strings{"Start", "Stop", "Start"});
  CHECK(!rig.fake.etw.session("-1").masks.has(events::masks::kNetwork));

  rig.fake.crash([&] { recording.reset(); });
  rig.fake.etw.fail_next("Stop", static_cast<uint32_t>(Status::kAlreadyStopping));
  CHECK(rig.record(plan_of({"loader"}))->sink.warnings.empty());
}

TEST_CASE("heap events have a session of their own, of which the machine has one") {
  Rig rig;
  Plan plan = plan_of({"heap_events"});
  plan.heap_events->pids = {8, 12};
  const auto allocation = writers::classic_event({1}, providers::kHeap, 0x21, 2, ByteBuffer(28));
  const auto recording = rig.start(plan);
  CHECK(rig.fake.etw.session("-heap").heap_pids == plan.heap_events->pids);
  CHECK(error_from([&] { rig.start(plan); }).code() == ErrorCode::kConflict);
  rig.fake.etw.write(allocation.written_by(8, 9), {0x1000});
  rig.fake.etw.write(allocation.written_by(16, 17), {0x1000});
  recording->source->stop();
  CHECK(recording->sink.of(providers::kHeap).size() == 1);
  CHECK(recording->sink.of(providers::kStackWalk).size() == 1);

  rig.fake.etw.start_foreign("WPR heap", false, providers::kHeap);
  CHECK(contains(error_from([&] { rig.start(plan); }).detail(), "Another tool"));
  CHECK(rig.fake.etw.session_names() == Strings{"WPR heap"});
}

TEST_CASE("Wine is refused, whether it is recognised or only its stubs are") {
  Rig rig;
  rig.fake.act_as_wine();
  CHECK(contains(find_obstacle(rig.fake.system()).value().detail(), "Wine"));
  CHECK(registered_providers(rig.fake.system()).empty());
  CHECK(error_from([&] { rig.start(preset("default")); }).code() == ErrorCode::kUnsupported);
  CHECK(rig.fake.etw.calls().empty());

  rig.fake.machine.wine = false;
  rig.sources.reset();
  CHECK(error_from([&] { rig.start(preset("default")); }).code() == ErrorCode::kUnsupported);
}

TEST_CASE("the probe tells each source's obstacle") {
  CHECK(find_obstacle(nullptr).value().code() == ErrorCode::kUnsupported);
  CHECK(error_from([] { EtwSources(nullptr, {}).make({}, false); }).code() == ErrorCode::kUnsupported);
  FakeWindows fake;
  const auto unavailable = [&fake] {
    std::string names;
    for (const char* source : {"loader", "cpu", "heap_snapshot", "processor_trace"}) {
      if (find_obstacle(fake.system(), source)) names += std::string(source) + ' ';
    }
    return names;
  };
  CHECK(unavailable().empty());
  fake.machine.intel_pt = fake.machine.has_profile_privilege = false;
  CHECK(unavailable() == "cpu processor_trace ");
  fake.machine.build = 9200;
  CHECK(unavailable() == "loader cpu heap_snapshot processor_trace ");
  fake.machine.build = 14393;
  CHECK(unavailable() == "cpu heap_snapshot processor_trace ");
  fake.machine.is_administrator = false;
  CHECK(find_obstacle(fake.system()).value().code() == ErrorCode::kForbidden);
  CHECK(fake.etw.calls().empty());
}

TEST_CASE("registered providers come from TDH") {
  FakeWindows fake;
  fake.etw.registered = {{"First", providers::kHeapRange}, {"Zweiter-Ä", kMadeUpProvider}};
  const std::vector<capture::NamedProvider> listed = registered_providers(fake.system());
  REQUIRE(listed.size() == 2);
  CHECK(listed[1].name == "Zweiter-Ä");
  CHECK(listed[1].guid == kMadeUpProvider);
}

}  // namespace
}  // namespace etwlens::etw
