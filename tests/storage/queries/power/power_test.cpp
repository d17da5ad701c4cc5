#include <map>
#include <random>

#include <doctest/doctest.h>

#include "decoder/base/byte_writer.h"
#include "decoder/writers/cpu_events.h"
#include "decoder/writers/kernel_events.h"
#include "decoder/writers/power_events.h"
#include "storage/ingest/trace_writer.h"
#include "storage/queries/power/concurrency.h"
#include "storage/queries/power/idle_detail.h"
#include "storage/queries/power/questions.h"
#include "storage/queries/power/rundown_tables.h"
#include "storage/queries/power/summary.h"
#include "storage/queries/power/timeline.h"
#include "storage/queries/power/wake_sources.h"
#include "tests/support/shared_data.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using namespace writers;
using power::Gauge;
using power::Id;
using SeriesValues = std::vector<std::optional<double>>;

constexpr TimeRange ticks(Nanos from, Nanos to) {
  return {from * 100, to * 100};
}

struct PowerFixture {
  void add(const std::vector<OwnedEvent>& events) {
    store.add(events);
    reader = std::unique_ptr<TraceReader>(new TraceReader(store.read()));  // NOLINT(modernize-make-unique)
  }
  PowerTrace& over(TimeRange range = {}) { return trace.emplace(*reader, range); }
  ProcessorPower processor(TimeRange range = {}, uint16_t cpu = 0) {
    return summarize_power(over(range)).processors[cpu];
  }
  std::optional<double> mean(Gauge gauge, TimeRange range, uint16_t cpu = 0) {
    return processor(range, cpu).gauges[index_of(gauge)].value();
  }
  std::map<std::string, SeriesValues> series(std::string_view name, TimeRange range, size_t buckets) {
    std::map<std::string, SeriesValues> by_name;
    const PowerMetric& metric = *std::ranges::find(power_metrics(), name, &PowerMetric::name);
    for (const NamedSeries& named : metric.series(over(range), {range, buckets})) {
      by_name.try_emplace(named.name, named.values);
    }
    return by_name;
  }

  testing::TestStore store;
  std::unique_ptr<TraceReader> reader;
  std::optional<PowerTrace> trace;
};

TEST_CASE_FIXTURE(PowerFixture, "power: the state at a range's start counts, and a lost exit leaves time unknown") {
  add({idle_exit({100}, 1), idle_enter({200}, 3), idle_exit({600}, 3), idle_enter({700}, 2), idle_enter({800}, 2),
       idle_exit({1000}, 2)});
  const ProcessorPower middle = processor(ticks(300, 900));
  CHECK(middle.residency[3] == 30'000);
  CHECK(middle.residency[power::kRunning] == 10'000);
  CHECK(middle.residency[2] == 10'000);
  CHECK(middle.residency[power::kUnknownState] == 10'000);
  CHECK_FALSE(middle.is_clipped);
  CHECK_FALSE(middle.asleep_since);
  CHECK(processor(ticks(0, 50)).residency[1] == 5'000);
  CHECK(processor(ticks(0, 50)).is_clipped);
  CHECK(series("idle_state", ticks(100, 500), 2).at("C3") == SeriesValues{50, 100});
  CHECK(store.sql("SELECT ts, duration_ns, state, clipped FROM idle_periods WHERE ts < 75000") ==
        "0|10000|C1|1; 20000|40000|C3|0; 70000|10000|unknown|0");
}

TEST_CASE_FIXTURE(PowerFixture, "power: a range's parts add up to the whole, and agree with the concurrency") {
  std::mt19937 random(6);
  std::vector<OwnedEvent> events;
  for (uint16_t cpu = 0; cpu < 3; ++cpu) {
    for (int64_t time = 0; time < 10'000;) {
      const auto state = static_cast<power::CState>(1 + random() % 3);
      events.push_back(idle_enter({time += 1 + random() % 300, cpu}, state));
      events.push_back(idle_exit({time += 1 + random() % 900, cpu}, state));
    }
  }
  add(events);
  for (int round = 0; round < 10; ++round) {
    const auto cut = static_cast<Nanos>(1 + random() % 9'000);
    const TimeByCState before = processor(ticks(0, cut), 1).residency;
    const TimeByCState after = processor(ticks(cut, 10'000), 1).residency;
    const TimeByCState whole = processor(ticks(0, 10'000), 1).residency;
    for (size_t state = 0; state < whole.size(); ++state) CHECK(before[state] + after[state] == whole[state]);
    const PowerConcurrency concurrency = measure_concurrency(over(ticks(cut, 10'000)));
    CHECK(concurrency.gaps == 0);
    CHECK(power::mean_of_histogram(concurrency.time_by_count).value() ==
          doctest::Approx(summarize_power(*trace).mean_concurrency().value()));
  }
}

TEST_CASE_FIXTURE(PowerFixture, "power: a level holds from the last change, or back from the first that tells it") {
  add({speed_change({400}, 1000, 3000), delivered_change({400}, 150), target_change({500}, 3, 1),
       park_core({200}, true), park_core({300}, false), deep_idle({600}, true), deep_idle({800}, false),
       perf_state_change({100}, 9999, 0x29002806), perf_rundown({1000}, 2000)});
  CHECK(mean(Gauge::kMhz, ticks(0, 100)) == 1000);
  CHECK(mean(Gauge::kMhz, ticks(300, 500)) == 2000);
  CHECK(mean(Gauge::kMhz, ticks(900, 950)) == 3000);
  CHECK_FALSE(mean(Gauge::kDeliveredPerformance, ticks(0, 100)));
  CHECK(mean(Gauge::kDeliveredPerformance, ticks(500, 600)) == 150);
  CHECK(mean(Gauge::kDeepIdle, ticks(0, 1000)) == 20);
  CHECK(series("parked", ticks(0, 400), 2).at("parked_cores") == SeriesValues{0, 0.5});
  const ProcessorPower whole = processor(ticks(0, 1000));
  CHECK(whole.target_residency[3] == 50'000);
  CHECK(whole.target_residency[1] == 50'000);
  CHECK(whole.nominal_mhz == 2000);
  CHECK(whole.hwp_request == 0x29002806);
  CHECK(store.sql("SELECT minimum, maximum, desired, epp FROM hwp_requests") == "6|40|0|41");
  CHECK(store.sql("SELECT value, previous FROM power_levels WHERE name = 'mhz'") == "3000|1000");
}

TEST_CASE_FIXTURE(PowerFixture, "power: utility is in true percent, and RecordedUtility stands in for performance") {
  add({recorded_utility({100}, 0, 100, 100), recorded_utility({200}, 100, 0, 200),
       recorded_utility({400}, 50, 150, 40)});
  CHECK(processor(ticks(150, 401)).utilization_percent.value() == 50);
  CHECK(processor(ticks(150, 401)).utility_percent.value().value() == doctest::Approx(220.0 / 3));
  CHECK(mean(Gauge::kDeliveredPerformance, ticks(250, 300)) == 200);
  CHECK(series("utilization", ticks(250, 350), 2).at("utility_percent") == SeriesValues{10, 10});
  CHECK(store.sql("SELECT CAST(max(utility_percent) AS INTEGER) FROM utility") == "200");
}

TEST_CASE_FIXTURE(PowerFixture, "power: parking histograms count from the report before the range") {
  add({parking_stats({100}, {50, 50, 0}), parking_stats({200}, {60, 80, 60}), parking_stats({300}, {0, 0, 0})});
  const PowerConcurrency concurrency = measure_concurrency(over({.from = 15'000}));
  REQUIRE(concurrency.nodes.size() == 1);
  CHECK(concurrency.nodes[0].cpus == std::vector<uint16_t>{0, 1});
  CHECK(concurrency.nodes[0].ticks_by_count == std::vector<double>{10, 30, 60});
}

TEST_CASE_FIXTURE(PowerFixture, "power: idle times fall into the trace's own buckets, beside what was expected") {
  add({bucket_limits({0}, {100, 500, UINT64_MAX}), idle_enter({100}, 2, 1000, 8), idle_exit({150}, 2),
       idle_enter({200}, 2, 500), idle_exit({700}, 2, 0xC0000001), idle_enter({800}, 2)});
  const IdleTimes times = measure_idle_times(over());
  CHECK(times.bucket_limits == std::vector<Nanos>{10'000, 50'000});
  const IdleStateTimes& state = times.states.at(2);
  CHECK(state.periods_by_bucket == std::vector<uint64_t>{1, 0, 1});
  CHECK(state.expected.value() == 75'000);
  CHECK(state.actual.value() == 27'500);
  CHECK(state.woke_early == 1);
  CHECK(state.failed == 1);
  CHECK(times.incomplete == 1);
  CHECK(times.by_property[3] == 1);
}

TEST_CASE_FIXTURE(PowerFixture, "power: vetoes are in words, and an invalid exit latency is no sample") {
  add({processor_power_event({0}, Id::kVetoName, 0, ByteWriter().u32(7).utf16_string("USB is busy").take()),
       idle_selection({1}, 1, {0x80000003, 7, 9}), exit_latency({2}, 3, 10, 30),
       exit_latency({3}, 3, UINT32_MAX, UINT32_MAX)});
  CHECK(count_idle_selections(over()).at(0).vetoes.at(0).reason == "USB is busy");
  CHECK(store.sql("SELECT state, vetoes FROM idle_selections") ==
        "C1|the expected idle time is too short; USB is busy; 0x9");
  const ExitLatencies latency = measure_exit_latencies(over()).at(0);
  CHECK(latency.invalid == 1);
  CHECK(latency.total_ns.value() == 3000);
  CHECK(store.sql("SELECT return_ns FROM exit_latencies") == "1000; NULL");
}

TEST_CASE_FIXTURE(PowerFixture, "power: a table's members are read only where the trace describes them") {
  const ByteBuffer undescribed = ByteWriter().u16(0).u8(1).fill(8).u32(2).u16(0x0201).u16(0x0403).take();
  add({c_state_table({0}, {{1, 1000}, {151, 200}}), processor_power_event({0, 1}, Id::kCStates, 0, undescribed),
       qos_selection({1}, {uint64_t{0x505} << 32})});
  const std::vector<PowerTableRow> rows = list_c_states(over());
  REQUIRE(rows.size() == 4);
  CHECK(rows[1].entry.member_like("Latency") == 151);
  CHECK(rows[1].entry.member_like("Power") == 200);
  CHECK(rows[3].entry.raw == "0304");
  CHECK(trace->unknown_layouts().all().size() == 1);
  const power::HwpRequest request(list_qos_requests(over()).at(0).entry.member_like("SelectedState").value());
  CHECK(request.activity_window_us == 500);
  CHECK(request.package_control);
}

TEST_CASE_FIXTURE(PowerFixture, "power: an unknown length or version is reported once and not read") {
  OwnedEvent newer = recorded_utility({3}, 1, 1, 100);
  newer.type.version = 40;
  add({power_record({1}, power::Opcode::kSpeedChange, ByteBuffer(32, 1)),
       power_record({2}, power::Opcode::kIdleExit, ByteBuffer(5)), newer});
  const ProcessorPower read = processor();
  CHECK(read.known_time() == 0);
  CHECK_FALSE(read.gauges[index_of(Gauge::kMhz)].value());
  CHECK_FALSE(read.utilization_percent.value());
  REQUIRE(trace->unknown_layouts().all().size() == 3);
  for (const UnknownLayout& layout : trace->unknown_layouts().all()) CHECK(layout.count == 1);
}

TEST_CASE_FIXTURE(PowerFixture, "power: groups and the hypervisor's processors are placed by the rundown") {
  const ByteBuffer id = ByteWriter().u16(1).u8(2).u32(0).u32(0).u32(66).u32(9).take();
  add({processor_power_event({0}, Id::kProcessorId, 2, id),
       processor_power_event({0}, Id::kThermalCap, 0, ByteWriter().u16(1).u8(2).u32(70).take()),
       processor_power_event({0}, Id::kBiosCapHv, 0, ByteWriter().u32(9).u32(80).take()), target_change({9}, 1, 2)});
  CHECK(mean(Gauge::kThermalCap, {}, 66) == 70);
  CHECK(mean(Gauge::kBiosCap, {}, 66) == 80);
  CHECK(trace->unknown_layouts().all().at(0).type->name == "Power/IdleStateChange");
  CHECK(kSpeedQuestion.find(*reader, {}).size() == 2);
}

TEST_CASE_FIXTURE(PowerFixture, "power: a wake is blamed on what ran first, and an overdue sleeper is found") {
  using interrupts::Variety;
  add({idle_enter({0, 1}, 3, 100), idle_enter({0}, 1), idle_exit({100'000}, 1),
       routine_run({100'010}, Variety::kLineIsr, 0x1000, 5), routine_run({100'020}, Variety::kOrdinaryDpc, 0x2000, 5),
       idle_enter({110'000}, 1), routine_run({199'980}, Variety::kLineIsr, 0x1000, 5), idle_exit({200'000}, 1),
       idle_enter({210'000}, 1), idle_exit({300'000}, 1), context_switch({300'010}, 0, 12),
       idle_enter({310'000}, 1, 9'690'000), idle_exit({10'000'000}, 1)});
  const WakeSources found = find_wake_sources(over());
  REQUIRE(found.sources.size() == 3);
  CHECK(found.sources[0].routine == 0x1000);
  CHECK(found.sources[0].wakes == 2);
  CHECK(found.sources[1].tid == 12);
  CHECK(found.sources[2].cause == power::WakeCause::kOnTime);
  const std::vector<Finding> findings = kIdleQuestion.find(*reader, {});
  REQUIRE(findings.size() == 2);
  CHECK(findings[0].text.starts_with("Processor 1 went idle and never woke"));
  CHECK(findings[1].text.ends_with("most often for the ISR 0x1000 (50%)."));
}

TEST_CASE_FIXTURE(PowerFixture, "power: context switches stand in for idle events") {
  add({context_switch({100}, 8, 0), context_switch({400}, 0, 8), context_switch({500}, 12, 8),
       context_switch({600}, 8, 0), context_switch({700, 1}, 4, 16)});
  const ProcessorPower read = processor(ticks(0, 700));
  CHECK(trace->idle_source() == IdleSource::kContextSwitches);
  CHECK(read.residency[1] == 30'000);
  CHECK(read.residency[power::kRunning] == 20'000);
  CHECK(read.residency[power::kUnknownState] == 10'000);
  CHECK(read.residency[power::kSomeIdleState] == 10'000);
  CHECK(read.asleep_since == 60'000);
}

TEST_CASE_FIXTURE(PowerFixture, "power: compact context switches stand in for idle events too") {
  const std::vector<TimedSwitch> switches = {{100, {8, 0}}, {400, {0, 8}}, {600, {8, 0}}, {700, {0, 8}}};
  add({compact_switches({900}, switches), context_switch({800}, 8, 12)});
  const ProcessorPower read = processor(ticks(100, 700));
  CHECK(trace->idle_source() == IdleSource::kContextSwitches);
  CHECK(read.residency[power::kRunning] == 20'000);
  CHECK(read.residency[power::kSomeIdleState] == 40'000);
}

TEST_CASE("power: a period that touches an outage is unknown, though its two events fit") {
  testing::TestStore store;
  store->add_trace({"interrupted", "live"}, {.pointer_size = 8}, [](TraceWriter& writer) {
    for (const Event& event : {idle_enter({100}, 3), idle_exit({200}, 3), idle_enter({300}, 3), idle_exit({900}, 3)}) {
      writer.add(event);
    }
    writer.info().losses = {{.range = ticks(400, 800)}, {.range = ticks(120, 130), .events = 5}};
    return RecordingOutcome();
  });
  CHECK(store.sql("SELECT ts, state FROM idle_periods WHERE ts > 0") == "10000|C3; 30000|unknown");

  TraceReader reader = store.read();
  PowerTrace trace(reader, ticks(100, 900));
  const PowerConcurrency concurrency = measure_concurrency(trace);
  CHECK(concurrency.time_by_count == std::vector<double>{10'000, 10'000});
  CHECK(concurrency.gaps == 1);
}

TEST_CASE_FIXTURE(PowerFixture, "power: mutated events never fail an answer") {
  std::mt19937 random(7);
  std::vector<OwnedEvent> events;
  for (int64_t time = 0; time < 40; ++time) {
    for (const OwnedEvent& event :
         {idle_enter({time}, 1, 5), idle_exit({time}, 1), speed_change({time}, 1, 2), target_change({time}, 1, 2),
          idle_selection({time}, 1, {1}), recorded_utility({time}, 1, 1, 1), perf_state_change({time}, 1, 1),
          parking_stats({time}, {1, 2}), park_core({time}, true), bucket_limits({time}, {1, 2})}) {
      ByteBuffer payload(event.payload.begin(), event.payload.end());
      payload[random() % payload.size()] = static_cast<uint8_t>(random());
      if (random() % 4 == 0) payload.resize(random() % 60);
      events.emplace_back(At{time, static_cast<uint16_t>(random() % 4 == 0 ? random() : 0)}, event.type, payload);
    }
  }
  add(events);
  summarize_power(over()).processors.for_each(
      [](uint16_t /*cpu*/, const ProcessorPower& read) { CHECK(read.known_time() <= 3'901); });
  for (const PowerMetric& metric : power_metrics()) CHECK_NOTHROW(series(metric.name, ticks(0, 39), 3));
  CHECK_NOTHROW(measure_idle_times(over()));
  CHECK_NOTHROW(count_idle_selections(over()));
  CHECK_NOTHROW(find_wake_sources(over()));
}

TEST_CASE("power: a series past the limit is refused") {
  SeriesBuilder builder({{0, kNanosPerSecond}, kMaxSeriesValues / 2 + 100'000}, SeriesBuilder::Scale::kMean);
  builder.add(0, 0, {0, 1}, 1);
  CHECK_THROWS_AS(builder.add(1, 0, {0, 1}, 1), Error);
}

TEST_CASE("power: a real trace's switches out of idle have the known previous C-states") {
  const std::optional<ByteBuffer> file = testing::shared_data("etl/filtrace-etw.etl");
  if (!file) return;
  testing::TestStore store;
  store.import(*file);
  TraceReader reader = store.read();
  PowerTrace trace(reader, {});
  std::array<uint64_t, 3> wakes{};
  summarize_power(trace).processors.for_each([&wakes](uint16_t /*cpu*/, const ProcessorPower& read) {
    for (size_t state = 1; state <= wakes.size(); ++state) wakes[state - 1] += read.wakes[state];
  });
  CHECK(wakes == std::array<uint64_t, 3>{197, 24, 429});
}

TEST_CASE("power: the made-up scenario has its known values and its one sleeper") {
  const std::optional<ByteBuffer> file = testing::shared_data("scenarios/power.etl");
  if (!file) return;
  testing::TestStore store;
  store.import(*file);
  TraceReader reader = store.read();
  PowerTrace trace(reader, {100'000'000, 1'900'000'000});
  PowerSummary summary = summarize_power(trace);
  CHECK(summary.mean_concurrency().value() == doctest::Approx(0.9733003889));
  CHECK(summary.processors[3].residency[3] == 1'197'243'600);
  CHECK(summary.processors[0].gauges[index_of(Gauge::kMhz)].value().value() == doctest::Approx(2962.137322));
  CHECK(summary.processors[2].utility_percent.value().value() == doctest::Approx(33.46603448));
  CHECK(trace.unknown_layouts().all().empty());
  CHECK(kIdleQuestion.find(reader, {}).at(0).text.starts_with("Processor 3 went idle and never woke"));
}

}  // namespace
}  // namespace etwlens::storage
