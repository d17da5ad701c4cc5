#include <doctest/doctest.h>

#include "decoder/events/providers.h"
#include "decoder/writers/kernel_events.h"
#include "decoder/writers/power_events.h"
#include "storage/queries/interrupts/question.h"
#include "storage/queries/interrupts/totals.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using interrupts::Variety;
using writers::routine_run;

constexpr uint64_t kDriverBase = 0xFFFFF80000100000;

struct InterruptFixture {
  InterruptScan& scan(const InterruptFilter& filter = {}) { return current.emplace(reader, filter, unknown_layouts); }

  testing::TestStore store;
  std::string id = store.add({
      writers::image(writers::Life::kRundownStart, {0}, {.path = "nic.sys", .base = kDriverBase, .size = 0x3000}),
      routine_run({100}, Variety::kMessageIsr, kDriverBase + 0x10, 300, 0x81),
      routine_run({500}, Variety::kOrdinaryDpc, kDriverBase + 0x20, 100),
      routine_run({1000, 1}, Variety::kTimerDpc, kDriverBase + 0x30, 50'000),
      routine_run({2000, 0, 4}, Variety::kOrdinaryDpc, 0x8000, 10),
      routine_run({3000}, Variety::kOrdinaryDpc, kDriverBase, -5),
      writers::classic_event({4000}, providers::kPerfInfo, 68, 2, ByteBuffer(9)),
  });
  TraceReader reader = store.read();
  UnknownLayouts unknown_layouts{{}};
  std::optional<InterruptScan> current;
};

TEST_CASE_FIXTURE(InterruptFixture, "interrupts: time adds up by driver, routine and processor") {
  const InterruptTotals totals = total_interrupts(scan(), InterruptGrouping::kModule);
  REQUIRE(totals.groups.size() == 3);
  CHECK(totals.groups[0].longest.module_name() == "nic.sys");
  CHECK(totals.groups[0].count == 2);
  CHECK(totals.groups[0].total == 5'010'000);
  CHECK(totals.groups[0].over_limit == 1);
  CHECK(totals.groups[1].longest.vector == 0x81);
  CHECK(totals.groups[2].longest.routine == 0x8000);
  CHECK(total_interrupts(scan({.module = "NIC"}), InterruptGrouping::kRoutine).groups.size() == 3);
  CHECK(total_interrupts(scan({.kind = interrupts::Kind::kDpc}), InterruptGrouping::kCpu).groups.size() == 2);
}

TEST_CASE_FIXTURE(InterruptFixture, "interrupts: a short record and a run that ends before it begins are reported") {
  total_interrupts(scan(), InterruptGrouping::kKind);
  CHECK(unknown_layouts.all().size() == 2);
}

TEST_CASE_FIXTURE(InterruptFixture, "interrupts: a run belongs to the range in which it began") {
  const std::vector<StoredInterrupt> longest = longest_interrupts(scan({{0, 100'001}}), 2);
  REQUIRE(longest.size() == 2);
  CHECK(longest[0].duration() == 5'000'000);
  CHECK(longest[1].duration() == 30'000);
  CHECK(longest_interrupts(scan({{100'001, 200'000}}), 2).empty());
  CHECK(store.sql("SELECT kind, variety, module, symbol, duration_ns FROM interrupts WHERE ts = 100000") ==
        "dpc|timer|nic.sys|nic+0x30|5000000");
}

TEST_CASE_FIXTURE(InterruptFixture, "interrupts: a long run is spread over the buckets that it covers") {
  const TimeRange range{4'000'000, 6'000'000};
  const std::vector<NamedSeries> series = interrupts_over_time(scan({range}), InterruptGrouping::kModule, {range, 2});
  REQUIRE(series.size() == 1);
  CHECK(series[0].name == "dpc nic.sys");
  CHECK(series[0].values == std::vector<std::optional<double>>{1'000'000, 100'000});
}

TEST_CASE_FIXTURE(InterruptFixture, "interrupts: the long DPC is the first finding") {
  const std::vector<Finding> findings = kInterruptQuestion.find(reader, {});
  REQUIRE(findings.size() == 2);
  CHECK(findings[0].kind == "long_dpc");
  CHECK(findings[0].text.starts_with("The DPC nic+0x30 held processor 1"));
  CHECK(findings[0].range == TimeRange{100'000, 5'100'000});
}

}  // namespace
}  // namespace etwlens::storage
