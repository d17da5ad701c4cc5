#include <doctest/doctest.h>

#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"
#include "decoder/ipt/input/payload.h"
#include "tests/service/capture/etw/rig.h"
#include "tests/support/errors.h"

namespace etwlens::etw {
namespace {

using namespace testing;
using namespace writers;
using capture::Plan;
using Losses = std::vector<std::pair<uint64_t, uint64_t>>;

constexpr uint8_t kDcStart = 3;
constexpr uint8_t kDcEnd = 4;

OwnedEvent made_up_event(uint16_t id, uint8_t level = 4, uint64_t keyword = 1, uint32_t pid = 8) {
  OwnedEvent event = manifest_event({1}, kMadeUpProvider, id, 0, {1, 2, 3}).written_by(pid, 9);
  event.type.level = level;
  event.type.keyword = keyword;
  return event;
}

std::vector<uint16_t> ids_of(const std::vector<OwnedEvent>& events) {
  std::vector<uint16_t> ids;
  ids.reserve(events.size());
  for (const Event& event : events) ids.push_back(event.type.id);
  return ids;
}

TEST_CASE("a record reaches the sink whole, though its memory is poisoned afterwards") {
  Rig rig;
  OwnedEvent sent =
      made_up_event(7).with_item(ExtendedType::kSid, ByteBuffer{9, 8, 7}).with_item(ExtendedType::kEventKey, {});
  sent.type.task = 3;
  sent.type.channel = 16;
  sent.type.pointer_size = 4;
  sent.cpu = 300;
  sent.activity = providers::kHeap;
  sent.processor_time = 77;
  const auto recording = rig.record(provider_plan(), {sent});
  const OwnedEvent got = recording->sink.of(kMadeUpProvider).at(0);
  CHECK(got.type == sent.type);
  CHECK(std::tie(got.cpu, got.pid, got.tid, got.activity, got.processor_time) ==
        std::tie(sent.cpu, sent.pid, sent.tid, sent.activity, sent.processor_time));
  CHECK(std::ranges::equal(got.extended, sent.extended));
  CHECK(std::ranges::equal(got.payload, sent.payload));
  CHECK(recording->info.clocks.at(0).to_nanos(recording->sink.of(providers::kEventTrace, 0).at(0).raw_time) == 0);
}

TEST_CASE("a provider's level, keywords, filters and stacks reach Windows") {
  Rig rig;
  const auto recording = rig.start(provider_plan(
      {.level = 4, .keywords = 0x3, .stacks = true, .pids = {8}, .event_ids = {5}, .event_ids_are_kept = false}));
  rig.fake.etw.write(made_up_event(1), {0x1000});
  for (const OwnedEvent& event : {made_up_event(2, 5), made_up_event(3, 4, 0x4), made_up_event(4, 4, 1, 12),
                                  made_up_event(5), made_up_event(6, 1, 0)}) {
    rig.fake.etw.write(event);
  }
  recording->source->stop();
  const std::vector<OwnedEvent> got = recording->sink.of(kMadeUpProvider);
  CHECK(ids_of(got) == std::vector<uint16_t>{1, 6});
  CHECK(find_extended_item(got.at(0).extended, ExtendedType::kStack64));
}

TEST_CASE("a provider's state is captured at both ends, with keywords that are otherwise off") {
  Rig rig;
  rig.fake.etw.provider_states = {made_up_event(10, 4, 0x10), made_up_event(20, 4, 0x20)};
  capture::ProviderPlan provider{.keywords = 1, .capture_state_at_start = 0x10, .capture_state_at_stop = 0x20};
  const std::vector<OwnedEvent> between = {made_up_event(1), made_up_event(2, 4, 0x10)};
  rig.fake.etw.fail_next("CaptureState", static_cast<uint32_t>(Status::kTimeout));
  const auto recording = rig.record(provider_plan(provider), between);
  CHECK(ids_of(recording->sink.of(kMadeUpProvider)) == std::vector<uint16_t>{10, 1, 20});
  CHECK(recording->sink.warnings.empty());

  provider.capture_state_only = true;
  CHECK(ids_of(rig.record(provider_plan(provider), between)->sink.of(kMadeUpProvider)) ==
        std::vector<uint16_t>{10, 20});
  rig.fake.etw.fail_next("CaptureState", 4200);
  CHECK(rig.record(provider_plan(provider))->sink.warned_of("Made-Up did not give its state"));
}

TEST_CASE("a heap snapshot is asked of one process, and leaves the provider as it was") {
  Rig rig;
  const OwnedEvent chunk = manifest_event({}, providers::kHeapSnapshot, 100, 1, {});
  rig.fake.etw.provider_states = {chunk.written_by(8, 9), chunk.written_by(12, 13)};
  const auto recording = rig.start(preset("heap"));
  recording->source->trigger_heap_snapshot(12);
  CHECK(rig.fake.etw.session("-1").providers.at(providers::kHeapSnapshot).pids.empty());
  recording->source->stop();
  REQUIRE(recording->sink.of(providers::kHeapSnapshot).size() == 1);
  CHECK(recording->sink.of(providers::kHeapSnapshot)[0].pid == 12);

  const auto other = rig.start(plan_of({"network"}));
  CHECK(error_from([&] { other->source->trigger_heap_snapshot(12); }).code() == ErrorCode::kConflict);
}

TEST_CASE("the machine is run down at the start and for each new trace, asked or by switching") {
  for (const bool can_ask : {true, false}) {
    CAPTURE(can_ask);
    Rig rig;
    rig.fake.etw.runs_down_on_request = can_ask;
    rig.fake.etw.running = {process(Life::kRundownStart, {}, {.pid = 8, .name = "app.exe"})};
    const Plan plan = plan_of({"power", "files"});
    const auto recording = rig.start(plan);
    NotingSink& sink = recording->sink;
    const auto has_rundowns = [&sink](size_t count) {
      return sink.wait_until([&] {
        return sink.of(providers::kProcess, kDcStart).size() == count && sink.of(providers::kPower).size() == count &&
               sink.of(providers::kConfig).size() == count && sink.of(providers::kFileIo).size() == count;
      });
    };
    CHECK(has_rundowns(1));
    recording->source->request_rundowns();
    CHECK(has_rundowns(2));
    CHECK(rig.fake.etw.session("-1").masks == plan.masks);
  }
}

TEST_CASE("a large rundown arrives whole at both ends") {
  Rig rig;
  for (uint32_t index = 0; index < 23'000; ++index) {
    rig.fake.etw.running.push_back(
        image(Life::kRundownStart, {}, {index / 80 * 4, R"(\Device\Mup\a\b.dll)", index, 1}));
  }
  for (uint32_t tid = 0; tid < 6700; ++tid) rig.fake.etw.running.push_back(thread(Life::kRundownStart, {}, {8, tid}));
  const auto recording = rig.record(preset("default"));
  CHECK(recording->sink.of(providers::kImage, kDcStart).size() == 23'000);
  CHECK(recording->sink.of(providers::kImage, kDcEnd).size() == 23'000);
  CHECK(recording->sink.of(providers::kThread).size() == 2 * 6700);
  CHECK(recording->sink.losses.empty());
  CHECK(recording->sink.warnings.empty());
}

TEST_CASE("other processes' processor traces never reach the sink") {
  Rig rig;
  const auto trace_of = [](uint32_t pid) {
    const ByteBuffer ring(32 << 10);
    return OwnedEvent({1}, ipt::processor_trace_type(), ipt::Payload{.pid = pid, .ring = ring}.serialize());
  };
  const auto recording =
      rig.record(capture::make_plan({.ipt = {{.buffer_kb = 32, .pids = {12}}}}), {trace_of(8), trace_of(12)});
  const std::vector<OwnedEvent> traces = recording->sink.of(providers::kProcessorTrace);
  REQUIRE(traces.size() == 1);
  CHECK(load<uint32_t>(&traces[0].payload[8]) == 12);
  CHECK(recording->sink.losses.empty());
}

TEST_CASE("kernel loss is reported once, at the next poll or the stop") {
  Rig rig;
  Plan plan = provider_plan();
  plan.buffers = {4, 8, 8};
  const auto recording = rig.start(plan);
  rig.fake.etw.write(manifest_event({1}, kMadeUpProvider, 1, 0, ByteBuffer(5000)));
  recording->source->poll();
  recording->source->poll();
  rig.fake.etw.lose(0xFFFFFFFF, 2);
  recording->source->poll();
  rig.fake.etw.flush();
  rig.fake.etw.set_stalled(true);
  for (int count = 0; count < 1000; ++count) rig.fake.etw.write(made_up_event(1));
  rig.fake.etw.set_stalled(false);
  rig.fake.etw.fail_next("Stop", static_cast<uint32_t>(Status::kMoreData));
  recording->source->stop();
  const size_t delivered = recording->sink.of(kMadeUpProvider).size();
  CHECK(recording->sink.losses == Losses{{1, 0}, {0xFFFFFFFF, 2}, {1000 - delivered, 0}});
  CHECK(recording->sink.of(kLostEvents).empty());
}

TEST_CASE("a stop from outside is reported, and whoever gets the handle next is left alone") {
  Rig rig;
  const auto recording = rig.start(preset("default"));
  rig.fake.etw.stop_from_outside(rig.fake.etw.session_names().at(0));
  rig.fake.etw.start_foreign("Another tool");
  CHECK(recording->sink.wait_until([&] { return !recording->sink.interruptions.empty(); }));
  recording->source->poll();
  recording->source->request_rundowns();
  CHECK(error_from([&] { recording->source->trigger_heap_snapshot(8); }).code() == ErrorCode::kConflict);
  recording->source->stop();
  CHECK(recording->sink.interruptions == std::vector<std::string>{"The ETW session was stopped from outside."});
  CHECK(rig.fake.etw.session_names() == std::vector<std::string>{"Another tool"});
}

TEST_CASE("a stop gives up on a consumer that does not drain, and counts a loss") {
  Rig rig;
  rig.options.drain_deadline = std::chrono::milliseconds(20);
  const auto recording = rig.start(provider_plan());
  rig.fake.etw.flush();
  rig.fake.etw.set_stalled(true);
  rig.fake.etw.write(made_up_event(1));
  recording->source->stop();
  CHECK(recording->sink.warned_of("the last ones are missing"));
  CHECK(recording->sink.losses == Losses{{0, 1}});
  CHECK(recording->sink.of(kMadeUpProvider).empty());
  CHECK(recording->sink.interruptions.empty());
}

TEST_CASE("the fake shuffles ties, delays stacks, and can deliver past its buffers") {
  Rig rig;
  const auto recording = rig.start(plan_of({"cpu"}));
  for (uint16_t index = 0; index < 400; ++index) rig.fake.etw.write(sample({index / 4, index}, 8, 1));
  rig.fake.etw.flush();
  rig.fake.etw.set_stalled(true);
  for (int64_t time = 1000; time < 1200; ++time) rig.fake.etw.write(sample({time, 400}, 8, 1), {1});
  rig.fake.etw.deliver_now(made_up_event(1));
  rig.fake.etw.set_stalled(false);
  recording->source->stop();
  const std::vector<OwnedEvent> samples = recording->sink.of(providers::kPerfInfo);
  const std::vector<OwnedEvent> stacks = recording->sink.of(providers::kStackWalk);
  CHECK(std::ranges::is_sorted(samples, {}, &Event::raw_time));
  CHECK(!std::ranges::is_sorted(samples, {}, &Event::cpu));
  CHECK(stacks.size() == 200);
  CHECK(!std::ranges::is_sorted(stacks, {}, &Event::raw_time));
  CHECK(recording->sink.of(kMadeUpProvider).size() == 1);
}

TEST_CASE("the fake objects to a misuse") {
  FakeWindows fake;
  const auto objection = [&fake] {
    const std::vector<std::string> broken = fake.misuses.take();
    return broken.size() == 1 ? broken[0] : std::to_string(broken.size()) + " objections";
  };
  const TraceProperties good{.total_size = 8000,
                             .clock = TraceProperties::kPerformanceCounter,
                             .wnode_flags = TraceProperties::kTracedGuid,
                             .mode = TraceProperties::kRealTime | TraceProperties::kIndependent |
                                     TraceProperties::kAddToTriageDump | TraceProperties::kSystemLogger,
                             .logger_name_offset = sizeof(TraceProperties)};
  TraceHandle session = 0;
  ByteBuffer block;
  const auto start = [&](const std::function<void(TraceProperties&)>& change) {
    TraceProperties properties = good;
    change(properties);
    block = ByteWriter().write(properties).fill(good.total_size - sizeof(properties)).take();
    fake.etw.start_trace(session, u"test", block);
    return objection();
  };
  CHECK(contains(start([](auto& wrong) { wrong.total_size = 120; }), "size covers"));
  CHECK(contains(start([](auto& wrong) { wrong.clock = 2; }), "clock"));
  CHECK(contains(start([](auto& wrong) { wrong.mode |= TraceProperties::kPagedMemory; }), "paged"));
  CHECK(contains(start([](auto& wrong) { wrong.mode &= ~TraceProperties::kAddToTriageDump; }), "triage"));
  CHECK(contains(start([](auto& wrong) { wrong.guid = kSystemTraceControl; }), "GUID"));
  CHECK(start([](auto&) {}) == "0 objections");

  fake.etw.control_trace(u"test", block, Control::kQuery);
  CHECK(contains(objection(), "new block"));
  fake.etw.set_information(session, InfoClass::kInterval, ByteBuffer(8));
  CHECK(contains(objection(), "no session"));
  fake.etw.set_information(session, InfoClass::kGroupMasks, ByteBuffer(32));
  CHECK(contains(objection(), "once a consumer runs"));
  fake.etw.set_system_information(31, ByteWriter().write(PerformanceTraceHead{24, 0, session}).u32(0x0524).view());
  CHECK(contains(objection(), "follow the option word"));
  fake.etw.open_trace(session, {u"test", kConsumeRealTime | kConsumeRecords});
  CHECK(contains(objection(), "raw times"));
  fake.machine.open_image(R"(\Device\Mup\server\share\a.dll)");
  CHECK(contains(objection(), "local drives"));
}

}  // namespace
}  // namespace etwlens::etw
