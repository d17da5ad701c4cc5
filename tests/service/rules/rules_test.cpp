#include "service/rules/rules.h"

#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/writers/heap_writer.h"
#include "decoder/writers/kernel_events.h"
#include "decoder/writers/power_events.h"
#include "service/config/config.h"
#include "storage/live/recorder.h"
#include "storage/os/file.h"
#include "tests/support/errors.h"
#include "tests/support/service/probe_api.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::rules {
namespace {

using testing::contains;
using testing::error_from;
using testing::eventually;
using Times = std::vector<int64_t>;

constexpr uint32_t kAppPid = 40;
constexpr uint32_t kAppTid = 44;
constexpr Nanos kMilli = 1'000'000;

writers::At at_milli(int64_t ms, uint16_t cpu = 0) {
  return {ms * 10'000, cpu};
}

writers::OwnedEvent retransmit_at(int64_t ms) {
  return writers::tcp(writers::Tcp::kRetransmit, at_milli(ms), {.pid = kAppPid}, 100);
}

// A recording of a made-up machine with two processors, and the rules that watch it.
struct RulesRig {
  RulesRig() {
    begin_trace(FileTime::now());
    start();
  }

  void begin_trace(FileTime start_time) {
    recorder.reset();
    recorder.emplace(store.store(),
                     storage::RecorderOptions{.session = "s", .name = "n", .kind = "live", .is_always_on = true},
                     RecordingInfo{.start = start_time, .cpus = 2, .pointer_size = 8});
    store_events({writers::process(writers::Life::kRundownStart, {}, {.pid = kAppPid, .name = "App.exe"}),
                  writers::thread(writers::Life::kRundownStart, {}, {kAppPid, kAppTid})});
  }

  void start(const std::vector<api::RuleRequest>& configured = {}) {
    rules.reset();
    rules.emplace(store.store(), means, configured);
  }

  void store_events(const std::vector<writers::OwnedEvent>& events) {
    for (const Event& event : events) recorder->add(event);
    recorder->commit(FileTime::now());
  }

  static api::RuleRequest request(const std::string& parameters) {
    return api::parse_rule_request(fmt::format(R"({{"name": "r", "every": "100ms", {}}})", parameters));
  }
  void define(const std::string& parameters) {
    rules->define(request(parameters), Rules::IfPresent::kReplace, store.progress());
  }

  // One check of the saved rule, as the checker makes it, with no thread in the way.
  CheckResult check(const api::RuleRequest& rule) {
    rules.reset();
    RuleBook book(store.folder());
    CheckResult result = check_rule(store.store(), book, rule, saved, store.progress());
    saved.cursor = result.cursor;
    book.save(saved, result.firings, result.grown);
    return result;
  }
  Times fired(const api::RuleRequest& rule) {
    Times times;
    for (const CausedFiring& caused : check(rule).firings) times.push_back(caused.firing.ts / kMilli);
    return times;
  }

  // Once none of its actions is pending.
  api::Firing settled(int64_t id) {
    std::vector<api::Firing> found;
    eventually([&] {
      found = rules->firings_after(id - 1, 1, "");
      return !found.empty() &&
             std::ranges::count(found[0].actions, api::FiringAction::State::kPending, &api::FiringAction::state) == 0;
    });
    return found[0];
  }

  testing::TestStore store;
  Means means{.check_capture = [](const api::CaptureRequest&) {}};
  std::optional<storage::Recorder> recorder;
  SavedRule saved{.name = "r"};
  std::optional<Rules> rules;
};

constexpr const char* kEachRetransmit = R"("when": "event", "with": {"name": "tcpip/retransmit"}, "cooldown": "0")";

TEST_CASE("a rule fires once for each event, in whatever order and however late they are stored") {
  RulesRig rig;
  const api::RuleRequest rule =
      RulesRig::request(R"("when": "SELECT ts FROM network; -- all", "cooldown": "0", "max_firings": 1000)");
  std::mt19937 random(7);
  Times stored(60);
  for (size_t index = 0; index < stored.size(); ++index) stored[index] = 1 + static_cast<int64_t>(index * index * 100);
  Times shuffled = stored;
  std::ranges::shuffle(shuffled, random);
  Times fired;
  for (size_t next = 0; next < shuffled.size();) {
    std::vector<writers::OwnedEvent> batch;
    for (size_t left = 1 + random() % 15; left > 0 && next < shuffled.size(); --left) {
      batch.push_back(retransmit_at(shuffled[next++]));
    }
    rig.store_events(batch);
    std::ranges::copy(rig.fired(rule), std::back_inserter(fired));
  }
  std::ranges::sort(fired);
  CHECK(fired == stored);
  rig.saved.cursor.event = 0;  // as after a crash, before the cursor was saved
  CHECK(rig.fired(rule).empty());
}

TEST_CASE("a check reads only the time around the new events") {
  RulesRig rig;
  const api::RuleRequest rule =
      RulesRig::request(R"("when": "SELECT max(ts) AS ts, count(*) AS value, 0 AS fires FROM events", "window": "1s")");
  std::vector<writers::OwnedEvent> history;
  for (int64_t second = 1; second <= 500; ++second) history.push_back(retransmit_at(second * 1000));
  rig.store_events(history);
  CHECK(rig.check(rule).check.value == 502);
  rig.store_events({retransmit_at(100'500), retransmit_at(500'500)});
  const CheckResult result = rig.check(rule);
  CHECK(result.check.value == 3);
  CHECK(contains(result.check.reason, "does not meet"));
}

TEST_CASE("a burst fires once while it lasts, across a restart too, and a late event can complete one") {
  RulesRig rig;
  const api::RuleRequest rule =
      RulesRig::request(R"("when": "retransmit_burst", "with": {"count": 3, "within": "2s"}, "cooldown": "0")");
  rig.store_events({retransmit_at(10'000), retransmit_at(11'000)});
  CHECK(rig.check(rule).check.value == 2);
  rig.store_events({retransmit_at(60'000)});
  CHECK(rig.fired(rule).empty());
  rig.store_events({retransmit_at(10'500)});
  CHECK(rig.fired(rule) == Times{11'000});

  Times fired;
  for (int64_t ms = 60'500; ms <= 70'000; ms += 500) {
    rig.store_events({retransmit_at(ms)});
    std::ranges::copy(rig.fired(rule), std::back_inserter(fired));
  }
  CHECK(fired == Times{61'000});

  rig.begin_trace(rig.store->trace("live").time_at(70'500 * kMilli));
  rig.store_events({retransmit_at(100), retransmit_at(200), retransmit_at(300)});
  CHECK(contains(rig.check(rule).check.reason, "fired already"));
  rig.store_events({retransmit_at(9100), retransmit_at(9200), retransmit_at(9300)});
  CHECK(rig.fired(rule) == Times{9300});
}

TEST_CASE("the cool-down holds back what is near a firing, on either side") {
  RulesRig rig;
  const api::RuleRequest rule = RulesRig::request(R"("when": "SELECT ts FROM network", "cooldown": "10s")");
  rig.store_events({retransmit_at(20'000), retransmit_at(29'999), retransmit_at(30'000)});
  CHECK(rig.fired(rule) == Times{20'000, 30'000});
  rig.store_events({retransmit_at(11'000)});
  CHECK(contains(rig.check(rule).check.reason, "cool-down"));
}

TEST_CASE("high CPU fires on the average of its span, and names the busiest process") {
  RulesRig rig;
  std::vector<writers::OwnedEvent> samples;
  for (int64_t ms = 1000; ms < 6000; ++ms) {
    samples.push_back(writers::sample(at_milli(ms), kAppTid, 0x1000));
    if (ms >= 3000) samples.push_back(writers::sample(at_milli(ms, 1), kAppTid, 0x1000));
  }
  rig.store_events(samples);
  const CheckResult result =
      rig.check(RulesRig::request(R"("when": "high_cpu", "with": {"for": "2s"}, "cooldown": "0")"));
  REQUIRE(result.firings.size() == 1);
  CHECK(result.firings[0].firing.ts == 4000 * kMilli);
  CHECK(result.firings[0].firing.value == 100);
  CHECK(result.firings[0].firing.pid == kAppPid);
  rig.saved = {.name = "r", .after_firing = 1};
  CHECK(rig.fired(RulesRig::request(
            R"("when": "high_cpu", "with": {"for": "1s", "percent": 150, "process": "app"})")) == Times{3000});
}

TEST_CASE("a long DPC fires at its start, however long before its record that was") {
  RulesRig rig;
  const api::RuleRequest rule = RulesRig::request(R"("when": "long_dpc", "cooldown": "0")");
  CHECK(contains(rig.check(rule).check.reason, "Record the source dpc"));
  const auto dpc = [](int64_t end_ms, int64_t ticks) {
    return writers::routine_run(at_milli(end_ms), interrupts::Variety::kOrdinaryDpc, 0xFFFF'F800'0000'1000, ticks);
  };
  rig.store_events({dpc(1000, 50), dpc(1100, 9999)});
  CHECK(rig.check(rule).check.value == 999'900);
  rig.store_events({dpc(90'000, 300'000'000)});
  const CheckResult result = rig.check(rule);
  REQUIRE(result.firings.size() == 1);
  CHECK(result.firings[0].firing.value == 30e9);
}

TEST_CASE("heap growth fires once for a process that keeps growing") {
  RulesRig rig;
  const api::RuleRequest rule =
      RulesRig::request(R"("when": "heap_growth", "with": {"bytes": "2MB", "within": "5m"}, "cooldown": "0")");
  Times fired;
  for (uint32_t minute = 1; minute <= 6; ++minute) {
    const writers::HeapStream stream =
        writers::write_heap_stream({{1, {0x1000}}}, {{.handle = 0x10000, .blocks = {{0x20000, minute << 20, 1}}}});
    rig.store_events(writers::snapshot_events(stream, {at_milli(minute * 60'000), kAppPid, kAppTid, minute}));
    std::ranges::copy(rig.fired(rule), std::back_inserter(fired));
  }
  CHECK(fired == Times{180'000});
}

TEST_CASE("a rule stops at its most firings, and is still stopped after a restart") {
  RulesRig rig;
  rig.store_events({retransmit_at(1)});
  rig.define(fmt::format(R"({}, "max_firings": 2)", kEachRetransmit));
  rig.store_events({retransmit_at(10), retransmit_at(20), retransmit_at(30)});
  eventually([&] { return !rig.rules->rule("r").is_enabled(); });
  rig.start();
  CHECK(contains(rig.rules->rule("r").disabled_reason, "max_firings"));
  CHECK(rig.rules->firings_after(0, 10, "r").size() == 2);
  CHECK(rig.rules->set_enabled("r", true).firings == 0);
  rig.store_events({retransmit_at(40)});
  CHECK(rig.settled(3).ts == 40 * kMilli);
}

TEST_CASE("a broken or slow rule is disabled with its reason") {
  RulesRig rig;
  CHECK(contains(error_from([&] { rig.define(R"("when": "SELECT name FROM events")"); }).detail(), "column named ts"));
  CHECK(contains(error_from([&] { rig.define(R"("when": "DELETE FROM threads")"); }).remedy(), "SELECT"));
  const auto reason_for = [&rig](std::string_view sql, std::string_view timeout) {
    rig.define(fmt::format(R"("when": "{}", "history": true, "timeout": "{}")", sql, timeout));
    eventually([&] { return !rig.rules->rule("r").is_enabled(); });
    return rig.rules->rule("r").disabled_reason;
  };
  CHECK(contains(
      reason_for("WITH RECURSIVE n(ts) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT max(ts) ts FROM n", "20ms"),
      "too slow"));
  CHECK(contains(reason_for("SELECT time AS ts FROM events", "60s"), "not a number"));
}

TEST_CASE("a keep waits for the time after, survives a restart, and stays within the rule's disk") {
  RulesRig rig;
  rig.define(fmt::format(R"({}, "max_bytes": "250KB", "actions": {{"keep": {{"before": "2s", "after": "60s"}}}})",
                         kEachRetransmit));
  rig.store_events({retransmit_at(5000)});
  eventually([&] { return rig.rules->rule("r").firings == 1; });
  rig.start();
  CHECK(rig.rules->firing(1).actions.at(0).state == api::FiringAction::State::kPending);
  rig.store_events({retransmit_at(100'000), writers::sample(at_milli(200'000), kAppTid, 0x1000)});
  const storage::TraceInfo kept = rig.store->trace(rig.settled(1).kept_as);
  CHECK(kept.span() == TimeRange{3000 * kMilli, 65'000 * kMilli + 1});
  CHECK(rig.store.sql("SELECT ts, process FROM events", kept.id) == "5000000000|App.exe");
  CHECK(testing::error_from([&] { rig.store->trace("latest"); }).code() == ErrorCode::kNotFound);
  CHECK(contains(rig.settled(2).actions.at(0).note, "max_bytes"));
  CHECK(rig.rules->rule("r").bytes == kept.bytes);
}

TEST_CASE("a rule's traces count against its max_bytes after their firings have left the log") {
  RulesRig rig;
  rig.means.take_dump = [&rig](uint32_t, const std::string& name, Progress&) { return rig.store.add({}, name); };
  rig.start();
  rig.define(fmt::format(R"({}, "actions": {{"dump": true}})", kEachRetransmit));
  rig.store_events({retransmit_at(10)});
  const storage::TraceInfo first = rig.store->trace(rig.settled(1).actions.at(0).trace);

  rig.rules.reset();
  sqlite::Database(os::join(rig.store.folder(), "rules.db"), sqlite::Database::Access::kReadWrite)
      .execute(fmt::format("UPDATE sqlite_sequence SET seq = {}", kMaxLoggedFirings));
  rig.start();
  rig.store_events({retransmit_at(20)});
  const storage::TraceInfo second = rig.store->trace(rig.settled(kMaxLoggedFirings + 1).actions.at(0).trace);
  CHECK(error_from([&] { rig.rules->firing(1); }).code() == ErrorCode::kNotFound);
  CHECK(rig.rules->rule("r").bytes == first.bytes + second.bytes);
  rig.store->delete_trace(first.id);
  CHECK(rig.rules->rule("r").bytes == second.bytes);
}

TEST_CASE("when the watched trace is deleted, older ones of its name do not fire, and a new one does") {
  RulesRig rig;
  const api::RuleRequest rule = RulesRig::request(fmt::format(R"({}, "trace": "daily")", kEachRetransmit));
  const auto fired_after_restart = [&] {
    rig.saved = RuleBook(rig.store.folder()).rules().at(0);
    return rig.fired(rule);
  };
  rig.store.add({retransmit_at(1)}, "daily");
  const std::string middle = rig.store.add({retransmit_at(2)}, "daily");
  const std::string newest = rig.store.add({retransmit_at(3)}, "daily");
  CHECK(rig.fired(rule) == Times{3});
  for (const std::string& trace : {newest, middle}) {
    rig.store->delete_trace(trace);
    CHECK(fired_after_restart().empty());
  }
  rig.store.add({retransmit_at(4)}, "daily");
  CHECK(fired_after_restart() == Times{4});

  const std::string damaged = rig.store.add({retransmit_at(5)}, "daily");
  os::write_file_atomically(fmt::format("{}/traces/{}.db", rig.store.folder(), damaged), ByteBuffer(8192, 1));
  CHECK(fired_after_restart().empty());
  rig.store->delete_trace(damaged);
  CHECK(fired_after_restart().empty());
}

TEST_CASE("a firing records, snapshots and dumps its process, but not one that has ended") {
  RulesRig rig;
  api::SessionRequest session;
  rig.means.record = [&session](const api::SessionRequest& request) {
    session = request;
    return "recording";
  };
  rig.means.take_heap_snapshot = [](const std::string&, uint32_t pid, Progress&) { return std::to_string(pid); };
  rig.means.take_dump = [&rig](uint32_t, const std::string& name, Progress&) { return rig.store.add({}, name); };
  rig.start();
  rig.define(fmt::format(R"({}, "actions": {{"record": {{"profile": "ipt", "duration": "3s"}}, "heap_snapshot": true,
                                            "dump": true}})",
                         kEachRetransmit));
  rig.store_events({retransmit_at(10)});
  const api::Firing first = rig.settled(1);
  CHECK(first.actions.at(0).trace == "recording");
  CHECK(session.capture.profile == "ipt");
  CHECK(session.duration == 3000 * kMilli);
  CHECK(first.actions.at(1).snapshot == "40");
  CHECK(first.actions.at(2).trace == rig.store->trace("r-1-dump").id);

  rig.store_events(
      {retransmit_at(20), writers::process(writers::Life::kEnd, at_milli(30), {.pid = kAppPid, .name = "App.exe"})});
  CHECK(contains(rig.settled(2).actions.at(2).note, "had ended"));
}

TEST_CASE("rules from the configuration follow it, and keep their state while it is unchanged") {
  RulesRig rig;
  const auto configured = [](std::string_view text) { return config::parse(as_bytes(text), "c.json").rules.rules; };
  const auto first = configured(R"({"rules": [{"name": "a", "when": "long_dpc"}, {"name": "b", "when": "high_cpu"}]})");
  rig.start(first);
  rig.rules->set_enabled("a", false);
  CHECK(error_from([&] { rig.rules->remove("a"); }).code() == ErrorCode::kConflict);
  rig.start(first);
  CHECK_FALSE(rig.rules->rule("a").is_enabled());
  rig.start(configured(R"({"rules": [{"name": "a", "when": "long_dpc", "with": {"duration": "2ms"}}]})"));
  CHECK(rig.rules->rules().size() == 1);
  CHECK(rig.rules->rule("a").is_enabled());

  const auto refusal = [&](std::string_view text) { return error_from([&] { configured(text); }).detail(); };
  CHECK(contains(refusal("{\"rules\": [\n{\"name\": \"a\", \"when\": \"long_dcp\"}]}"), "line 2"));
  CHECK(
      contains(refusal(R"({"rules": {"name": "a", "when": "long_dpc", "actions": {"webhook": "x"}}})"), "no webhook"));
  CHECK_FALSE(contains(refusal(R"({"webhooks": {"x": "ftp://secret"}})"), "secret"));
}

TEST_CASE("a file of rules from a newer etwlens is left alone, and only the rules stop") {
  RulesRig rig;
  rig.rules.reset();
  const std::string path = os::join(rig.store.folder(), "rules.db");
  sqlite::Database(path, sqlite::Database::Access::kReadWrite).execute("PRAGMA user_version = 99");
  const ByteBuffer before = os::read_file(path, 1 << 20);
  rig.start();
  CHECK(contains(error_from([&] { rig.rules->rules(); }).detail(), "version 99"));
  CHECK(os::read_file(path, 1 << 20) == before);
}

}  // namespace
}  // namespace etwlens::rules
