#include "storage/queries/interrupts/question.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "storage/queries/evidence.h"
#include "storage/queries/interrupts/totals.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::storage {
namespace {

// From here on, sound drops out.
constexpr Nanos kAudibleRun = 1'000'000;
constexpr size_t kMostLongRunsNamed = 3;
// Of one processor's time.
constexpr double kStormPercent = 10;

std::string_view kind_in_capitals(const StoredInterrupt& run) {
  return run.kind() == interrupts::Kind::kDpc ? "DPC" : "ISR";
}

Finding long_run_finding(TraceReader& reader, const StoredInterrupt& run) {
  const std::string name = reader.symbols().frame(run.module, run.routine).qualified_function();
  return {Severity::kWarning, fmt::format("long_{}", interrupts::kind_name(run.kind())),
          fmt::format("The {} {} held processor {} for {}; a driver should stay under {}.", kind_in_capitals(run),
                      name.empty() ? hex_address(run.routine) : name, run.cpu, readable_duration(run.duration()),
                      readable_duration(interrupts::advised_limit(run.kind()))),
          run.span, evidence_route(reader, "interrupts/longest?", run.span)};
}

Finding busiest_driver_finding(const InterruptTotal& busiest, TimeRange range) {
  const double percent = 100 * static_cast<double>(busiest.total) / static_cast<double>(range.to - range.from);
  const std::string_view module = busiest.longest.module_name();
  return {.severity = percent >= kStormPercent ? Severity::kWarning : Severity::kNote,
          .kind = "interrupt_time",
          .text = fmt::format("The {}s of {} took the most time: {} in all, or {:.2f}% of one processor.",
                              kind_in_capitals(busiest.longest), module.empty() ? "unknown drivers" : module,
                              readable_duration(busiest.total), percent)};
}

std::vector<Finding> find_in_interrupts(TraceReader& reader, TimeRange range) {
  range = range.within(reader.info().span());
  UnknownLayouts unknown_layouts(range);
  InterruptScan scan(reader, {range}, unknown_layouts);
  std::vector<InterruptTotal> drivers = total_interrupts(scan, InterruptGrouping::kModule).groups;
  if (drivers.empty()) return {};
  Finding busiest = busiest_driver_finding(drivers.front(), range);

  std::ranges::stable_sort(drivers, std::greater(),
                           [](const InterruptTotal& driver) { return driver.longest.duration(); });
  std::vector<Finding> findings;
  for (const InterruptTotal& driver : drivers) {
    if (driver.longest.duration() < kAudibleRun || findings.size() == kMostLongRunsNamed) break;
    // One that runs in a thread holds up nothing.
    if (!interrupts::is_preemptible(driver.longest.variety))
      findings.push_back(long_run_finding(reader, driver.longest));
  }
  findings.push_back(std::move(busiest));
  return findings;
}

}  // namespace

const Question kInterruptQuestion{.name = "interrupts",
                                  .text = "Which drivers hold the processors?",
                                  .route = "interrupts",
                                  .source = "dpc,interrupts",
                                  .is_evidence = is_interrupt_record,
                                  .find = find_in_interrupts};

}  // namespace etwlens::storage
