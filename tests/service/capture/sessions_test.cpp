#include "service/capture/sessions.h"

#include <algorithm>

#include <doctest/doctest.h>

#include "decoder/events/providers.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "tests/service/capture/scripted_machine.h"
#include "tests/support/errors.h"

namespace etwlens::capture {
namespace {

using State = api::SessionInfo::State;
using storage::LossStage;
using testing::contains;
using testing::error_from;
using testing::ScriptedMachine;

constexpr Nanos kSecond = kNanosPerSecond;
constexpr Nanos kHour = 3600 * kSecond;
constexpr const char* kSeconds = "SELECT ts / 1000000000 FROM events ORDER BY id";

uint64_t received(const api::SessionInfo& session, std::string_view source) {
  const auto found = std::ranges::find(session.sources, source, &api::SessionInfo::Source::name);
  return found == session.sources.end() ? 0 : found->events;
}

TEST_CASE("sizes and spans are read as people write them") {
  CHECK(api::parse_byte_count("524288000", "size") == 500U << 20);
  CHECK(api::parse_byte_count("500MB", "size") == 500U << 20);
  CHECK(api::parse_byte_count(" 1.5 GiB", "size") == 3U << 29);
  CHECK(api::parse_byte_count("64k", "size") == 64U << 10);
  for (const char* text : {"", "MB", "-1MB", "5 parsecs", "inf", "nan", "9999999999TB", "1,5GB"}) {
    CHECK(contains(error_from([text] { api::parse_byte_count(text, "size"); }).detail(), "size cannot be"));
  }
  CHECK(api::parse_duration("2h", "age") == 2 * kHour);
  for (const char* text : {"", "30", "0s", "-5m"}) {
    CHECK(error_from([text] { api::parse_duration(text, "age"); }).code() == ErrorCode::kInvalidArgument);
  }
}

TEST_CASE("a session's request that contradicts itself is refused") {
  for (const char* request : {R"({"max_bytes": 1000})", R"({"replay": {"trace": "a"}, "sources": ["cpu"]})",
                              R"({"persist": true, "ipt": {"pids": [8]}})", R"({"replay": {}})", R"({"name": ""})"}) {
    CHECK(error_from([request] { api::parse_session_request(request); }).code() == ErrorCode::kInvalidArgument);
  }
}

TEST_CASE_FIXTURE(ScriptedMachine, "a session's events can be read while it records, and a stop keeps the last ones") {
  const std::string id = start(R"({"sources": ["cpu"], "name": "mine"})");
  pass(2 * kSecond);
  push_sample();
  sink().set_fact("retpoline", "off");
  pass(kSecond);
  CHECK(store.sql(kSeconds, "mine") == "2");
  CHECK(trace(id).state == storage::TraceState::kRecording);
  CHECK(trace(id).facts["retpoline"] == "off");
  CHECK(error_from([&] { store->delete_trace("mine"); }).code() == ErrorCode::kConflict);

  has_last_words = true;
  const api::SessionInfo stopped = sessions->stop(id, store.progress());
  CHECK(stopped.state == State::kStopped);
  CHECK(stopped.stop_reason == "It was stopped on request.");
  CHECK(received(stopped, "cpu") == 2);
  CHECK(sql(id, kSeconds) == "2; 3");
  CHECK(trace(id).state == storage::TraceState::kComplete);
  CHECK(sessions->stop(id, store.progress()).state == State::kStopped);
}

TEST_CASE_FIXTURE(ScriptedMachine, "the writer commits by itself") {
  const std::string id = start();
  push_sample();
  while (trace(id).events == 0) store->wait_for_commit(info(id).trace, trace(id).revision, std::chrono::seconds(1));
  CHECK(sql(id, kSeconds) == "0");
}

TEST_CASE_FIXTURE(ScriptedMachine, "a session stops when its duration has passed, and IPT has one by default") {
  const std::string id = start(R"({"duration": "1m"})");
  pass(59 * kSecond);
  CHECK(info(id).state == State::kRunning);
  pass(kSecond);
  CHECK(wait_until_stopped(id).stop_reason == "Its duration has passed.");
  CHECK(info(start(R"({"profile": "ipt"})")).duration.has_value());
}

TEST_CASE_FIXTURE(ScriptedMachine, "loss is counted by stage, and stored with its time") {
  const std::string id = start();
  pass(10 * kSecond);
  time.advance(kSecond);
  sink().note_kernel_loss(5, 2);
  pass(20 * kSecond);
  sink().push(writers::classic_event(now(), providers::kProcessorTrace, 32, 2, ByteBuffer(EventQueue::kDefaultBytes)));
  pass(kSecond);

  const api::CaptureLoss lost = sessions->status().lost;
  CHECK(std::tuple(lost.kernel, lost.kernel_buffers, lost.queue, lost.store) == std::tuple(5U, 2U, 1U, 0U));
  CHECK(trace(id).losses_in({0, 10 * kSecond}).empty());
  CHECK(trace(id).losses_in({11 * kSecond, 12 * kSecond}).at(0).stage == LossStage::kKernel);
  CHECK(trace(id).losses_in({12 * kSecond, 31 * kSecond}).empty());
  CHECK(trace(id).losses_in({31 * kSecond, 32 * kSecond}).at(0).stage == LossStage::kQueue);
}

TEST_CASE_FIXTURE(ScriptedMachine, "a session warns of a source for as long as it stays silent") {
  const std::string id = start(R"({"sources": ["cpu"]})");
  const auto warns = [&] {
    return std::ranges::any_of(info(id).warnings, [](const std::string& text) { return contains(text, "source cpu"); });
  };
  CHECK_FALSE(warns());
  pass(Session::kLongestSilence);
  CHECK(warns());
  push_sample();
  pass(kSecond);
  CHECK_FALSE(warns());
}

TEST_CASE_FIXTURE(ScriptedMachine, "a source stopped from outside is restarted with back-off, and the gap is a loss") {
  const std::string id = start();
  pass(5 * kSecond);
  push_sample();
  refuses_to_start = true;
  sink().interrupted("Another program stopped the logger.");
  pass(0);
  CHECK(info(id).state == State::kRestarting);
  CHECK(calls() == "start stop");
  for (int second = 0; second < 7; ++second) pass(kSecond);
  CHECK(calls() == "start stop start start start");  // after 1, 2 and 4 seconds
  CHECK(info(id).problem->detail() == "No logger is free.");

  refuses_to_start = false;
  pass(8 * kSecond);
  push_sample();
  pass(kSecond);
  CHECK(info(id).state == State::kRunning);
  CHECK(info(id).restarts == 1);
  CHECK(sql(id, kSeconds) == "5; 20");
  CHECK(trace(id).losses.at(0).range == TimeRange{5 * kSecond, 20 * kSecond + 1});
  CHECK(contains(trace(id).warnings.at(0), "Another program stopped the logger."));
}

TEST_CASE_FIXTURE(ScriptedMachine, "times follow the wall clock after a minute, and at once after sleep") {
  const std::string id = start();
  time.step_wall_clock(kHour);
  pass(60 * kSecond);
  CHECK(trace(id).time_at(60 * kSecond) == time.wall());

  sessions->suspend();
  time.advance(kSecond);
  time.step_wall_clock(8 * kHour);
  sessions->resume();
  CHECK(trace(id).time_at(61 * kSecond) == time.wall());
  CHECK(calls() == "start suspend resume");
}

TEST_CASE_FIXTURE(ScriptedMachine, "after 30 days a new trace begins, with rundowns and the same facts") {
  REQUIRE(sessions->start_always_on({}, {}));
  const std::string first = store->trace("live").id;
  sink().set_fact("retpoline", "on");
  push_sample();
  pass(Session::kTraceLifetime);
  time.advance(3 * kSecond);
  push_sample();
  pass(0);

  storage::TraceInfo second = store->trace("live");
  CHECK(second.id != first);
  CHECK(second.id == info(Sessions::kAlwaysOnId).trace);
  CHECK(second.start == testing::ManualTime::kStart.plus(Session::kTraceLifetime));
  CHECK(second.facts["retpoline"] == "on");
  CHECK(store.sql(kSeconds, "live") == "3");
  CHECK(store->trace(first).state == storage::TraceState::kComplete);
  CHECK(calls() == "start rundowns");
}

TEST_CASE_FIXTURE(ScriptedMachine, "if the next trace cannot be begun, the old one goes on until it can") {
  REQUIRE(sessions->start_always_on({}, {}));
  const std::string first = store->trace("live").id;
  os::remove(store->scratch_folder());
  pass(Session::kTraceLifetime);
  push_sample();
  pass(kSecond);
  CHECK(store->trace("live").id == first);
  CHECK(store->trace(first).events == 1);
  CHECK(calls() == "start");
  CHECK_FALSE(store->trace(first).warnings.empty());

  os::create_folder(store->scratch_folder());
  pass(60 * kSecond);
  CHECK(store->trace("live").id != first);
  CHECK(calls() == "start rundowns");
  CHECK(sessions->status().lost.store == 0);
}

TEST_CASE_FIXTURE(ScriptedMachine, "only sessions that persist start again, each with a new trace") {
  const std::string kept = start(R"({"persist": true, "max_bytes": "64MB", "duration": "3h"})");
  const std::string first_trace = info(kept).trace;
  start();
  start(R"({"persist": true, "duration": "1h"})");
  sessions->stop(start(R"({"persist": true})"), store.progress());
  restart_service();
  time.advance(2 * kHour);
  sessions->start_saved();

  REQUIRE(sessions->sessions().size() == 1);
  CHECK(info(kept).trace != first_trace);
  CHECK(info(kept).max_bytes == 64U << 20);
  CHECK(info(kept).duration == kHour);
  CHECK(store->traces_of_session(kept).size() == 2);

  pass(kHour);
  wait_until_stopped(kept);
  CHECK(SavedSessions(store.folder()).all().empty());
}

TEST_CASE_FIXTURE(ScriptedMachine, "a saved session that cannot start is listed with its problem, and can be deleted") {
  const std::string id = start(R"({"persist": true})");
  obstacle.emplace(ErrorCode::kUnsupported, "No ETW.", "Import.");
  restart_service();
  sessions->start_saved();
  CHECK(info(id).problem->detail() == "No ETW.");
  sessions->stop(id, store.progress());
  CHECK(SavedSessions(store.folder()).all().empty());
}

TEST_CASE_FIXTURE(ScriptedMachine, "a file of saved sessions that cannot be read is set aside") {
  const std::string path = os::join(store.folder(), "sessions.json");
  for (const char* content : {"{\"vers", R"({"sessions": []})", R"({"version": 1, "sessions": [7]})"}) {
    os::write_file_atomically(path, as_bytes(content));
    CHECK(SavedSessions(store.folder()).all().empty());
    CHECK(as_text(os::read_file(path + ".unreadable", 100)) == content);
  }
}

TEST_CASE_FIXTURE(ScriptedMachine, "saved sessions that merely cannot be opened stop the start, and stay") {
  const std::string path = os::join(store.folder(), "sessions.json");
  os::create_folder(path);
  CHECK_THROWS_AS(SavedSessions(store.folder()).all(), Error);
  CHECK(os::exists(path));
}

TEST_CASE_FIXTURE(ScriptedMachine, "saved sessions from a newer etwlens are left as they are") {
  const std::string path = os::join(store.folder(), "sessions.json");
  constexpr std::string_view kNewer = R"({"version": 2, "sessions": "of another shape"})";
  os::write_file_atomically(path, as_bytes(kNewer));
  restart_service();
  sessions->start_saved();
  CHECK(contains(error_from([&] { start(R"({"persist": true})"); }).detail(), "newer etwlens"));
  sessions->stop(start(), store.progress());
  CHECK(as_text(os::read_file(path, 100)) == kNewer);
}

TEST_CASE_FIXTURE(ScriptedMachine, "without ETW nothing starts, and the status says why") {
  obstacle.emplace(ErrorCode::kUnsupported, "No ETW.", "Import.");
  CHECK_FALSE(sessions->start_always_on({}, {}));
  CHECK(error_from([&] { start(); }).code() == ErrorCode::kUnsupported);
  CHECK(sessions->status().always_on_obstacle->detail() == "No ETW.");
  CHECK(sessions->status().sources.at(0).obstacle.has_value());
  CHECK(store->traces().empty());
}

TEST_CASE_FIXTURE(ScriptedMachine, "a failed start leaves nothing behind, but the always-on session keeps trying") {
  refuses_to_start = true;
  CHECK(error_from([&] { start(R"({"persist": true})"); }).remedy() == "Stop one.");
  CHECK(sessions->sessions().empty());
  CHECK(SavedSessions(store.folder()).all().empty());

  CHECK(sessions->start_always_on({}, {}));
  CHECK(sessions->status().always_on_obstacle->detail() == "No logger is free.");
  CHECK(store->traces().empty());
  refuses_to_start = false;
  pass(Session::kFirstRetryDelay);
  CHECK_FALSE(sessions->status().always_on_obstacle.has_value());
  CHECK(store->trace("live").losses.empty());
}

TEST_CASE_FIXTURE(ScriptedMachine, "the number of running sessions is bounded") {
  std::string last;
  for (size_t count = 0; count < Sessions::kMaxRunning; ++count) last = start();
  CHECK(error_from([&] { start(); }).code() == ErrorCode::kConflict);
  sessions->stop(last, store.progress());
  CHECK(info(start()).state == State::kRunning);
}

TEST_CASE_FIXTURE(ScriptedMachine, "a source that hangs does not hold the service's stop past its deadline") {
  const std::string id = start();
  hangs_in_stop = true;
  CHECK_FALSE(sessions->stop_all(std::chrono::milliseconds(20)));
  hangs_in_stop = false;
  CHECK(sessions->stop_all(std::chrono::minutes(1)));
  CHECK(trace(id).state == storage::TraceState::kComplete);
}

TEST_CASE_FIXTURE(ScriptedMachine, "events can be added to a trace at its present time while it records") {
  const std::string id = start();
  const std::vector<Event> events = {Event{.type = {.provider = providers::kHeapSnapshot}}};
  pass(7 * kSecond);
  sessions->add_events("latest", events);
  CHECK(sql(id, kSeconds) == "7");
  sessions->stop(id, store.progress());
  CHECK(error_from([&] { sessions->add_events("latest", events); }).code() == ErrorCode::kConflict);
}

}  // namespace
}  // namespace etwlens::capture
