#include "storage/queries/power/tables.h"

#include <array>
#include <utility>

#include "decoder/base/text.h"
#include "decoder/power/reports.h"
#include "storage/queries/power/idle_detail.h"
#include "storage/queries/power/idle_scan.h"
#include "storage/queries/power/level_replay.h"

namespace etwlens::storage {
namespace {

using PowerRow = std::vector<Cell>;

constexpr Column kPowerTs = {"ts", "INTEGER", Column::Pushdown::kRange};
constexpr Column kPowerCpu = {"cpu", "INTEGER"};
constexpr Column kPowerEventId = {"event_id", "INTEGER"};

constexpr auto kIdlePeriodColumns = std::to_array<Column>({kPowerTs,
                                                           kPowerCpu,
                                                           {"duration_ns", "INTEGER"},
                                                           {"state", "TEXT"},
                                                           {"expected_ns", "INTEGER"},
                                                           {"expected_wake_reason", "INTEGER"},
                                                           {"properties", "INTEGER"},
                                                           {"failed", "INTEGER"},
                                                           {"clipped", "INTEGER"}});

class IdlePeriodRows final : public RowSource {
 public:
  IdlePeriodRows(TraceReader& reader, TimeRange range) : trace_(reader, range), periods_(trace_) {}

  bool next(PowerRow& row) override {
    std::optional<power::Period> period = periods_.next();
    while (period && period->state == power::kRunning) period = periods_.next();
    if (!period) return false;
    const std::optional<power::Forecast> forecast = period->forecast();
    row = {integer_cell(period->span.from),
           integer_cell(period->cpu),
           integer_cell(period->duration()),
           power::state_name(period->state),
           forecast ? integer_cell(forecast->duration) : Cell{},
           forecast ? integer_cell(forecast->wake_reason) : Cell{},
           forecast ? integer_cell(forecast->properties) : Cell{},
           integer_cell(period->end && period->end->failed),
           integer_cell(!period->is_whole())};
    return true;
  }

 private:
  PowerTrace trace_;
  IdlePeriodScan periods_;
};

// A table with any number of rows for each event. A row is ts, cpu and event_id, and then the cells of its own.
class PowerEventRows : public RowSource {
 public:
  bool next(PowerRow& row) final {
    while (next_row_ == rows_.size()) {
      rows_.clear();
      next_row_ = 0;
      const StoredEvent* const event = scan_.next();
      if (event == nullptr) return false;
      read(*event);
    }
    row = std::move(rows_[next_row_++]);
    return true;
  }

 protected:
  PowerEventRows(TraceReader& reader, TimeRange range, EventScan (*open_scan)(const PowerTrace& trace))
      : trace_(reader, range), scan_(open_scan(trace_)) {}

  virtual void read(const StoredEvent& event) = 0;

  PowerTrace& trace() { return trace_; }
  void add(const StoredEvent& event, uint16_t cpu, std::initializer_list<Cell> cells) {
    PowerRow& row = rows_.emplace_back(PowerRow{integer_cell(event.ts()), integer_cell(cpu), integer_cell(event.id())});
    row.insert(row.end(), cells);
  }

 private:
  PowerTrace trace_;
  EventScan scan_;
  std::vector<PowerRow> rows_;
  size_t next_row_ = 0;
};

constexpr auto kIdleSelectionColumns = std::to_array<Column>(
    {kPowerTs, kPowerCpu, kPowerEventId, {"scope", "TEXT"}, {"state", "TEXT"}, {"vetoes", "TEXT"}});

class IdleSelectionRows final : public PowerEventRows {
 public:
  IdleSelectionRows(TraceReader& reader, TimeRange range) : PowerEventRows(reader, range, open_scan), names_(trace()) {}

 private:
  static EventScan open_scan(const PowerTrace& trace) {
    return trace.scan(trace.range(), [](const TypeInfo& type) { return power::is_selection(type.type); });
  }

  void read(const StoredEvent& event) override {
    const std::optional<power::Selection> selection = power::read_selection(event.record());
    if (!selection) return;
    std::string vetoes;
    for (const uint32_t veto : selection->vetoes)
      vetoes.append(vetoes.empty() ? "" : "; ").append(names_.text_of(veto));
    add(event, event.cpu(), {selection->scope(), selection->state_text(), vetoes.empty() ? Cell{} : Cell{vetoes}});
  }

  IdleVetoNames names_;
};

constexpr auto kExitLatencyColumns = std::to_array<Column>({kPowerTs,
                                                            kPowerCpu,
                                                            kPowerEventId,
                                                            {"platform_state", "INTEGER"},
                                                            {"processor_state", "TEXT"},
                                                            {"return_ns", "INTEGER"},
                                                            {"total_ns", "INTEGER"}});

class ExitLatencyRows final : public PowerEventRows {
 public:
  ExitLatencyRows(TraceReader& reader, TimeRange range) : PowerEventRows(reader, range, open_scan) {}

 private:
  static EventScan open_scan(const PowerTrace& trace) {
    return trace.scan(trace.range(), [](const TypeInfo& type) { return is(type.type, power::Opcode::kExitLatency); });
  }

  void read(const StoredEvent& event) override {
    const std::optional<power::ExitLatency> sample = power::read_exit_latency(event.record());
    if (!sample) return;
    add(event, event.cpu(),
        {integer_cell(sample->platform_state), power::state_name(sample->processor_state),
         sample->is_measured ? integer_cell(sample->return_ns) : Cell{},
         sample->is_measured ? integer_cell(sample->total_ns) : Cell{}});
  }
};

constexpr auto kPowerLevelColumns = std::to_array<Column>(
    {kPowerTs, kPowerCpu, kPowerEventId, {"name", "TEXT"}, {"value", "INTEGER"}, {"previous", "INTEGER"}});

class PowerLevelRows final : public PowerEventRows {
 public:
  PowerLevelRows(TraceReader& reader, TimeRange range) : PowerEventRows(reader, range, open_scan) {}

 private:
  static power::GaugeSet gauges() { return ~power::set_of({power::Gauge::kHwpRequest}); }
  static EventScan open_scan(const PowerTrace& trace) { return scan_power_levels(trace, gauges(), trace.range()); }

  void read(const StoredEvent& event) override {
    for (const power::Level& level : read_power_levels(trace(), gauges(), event)) {
      add(event, level.cpu,
          {power::kGauges[index_of(level.gauge)].name, integer_cell(level.value), integer_cell(level.previous)});
    }
  }
};

constexpr auto kHwpRequestColumns = std::to_array<Column>({kPowerTs,
                                                           kPowerCpu,
                                                           kPowerEventId,
                                                           {"raw", "TEXT"},
                                                           {"minimum", "INTEGER"},
                                                           {"maximum", "INTEGER"},
                                                           {"desired", "INTEGER"},
                                                           {"epp", "INTEGER"}});

class HwpRequestRows final : public PowerEventRows {
 public:
  HwpRequestRows(TraceReader& reader, TimeRange range) : PowerEventRows(reader, range, open_scan) {}

 private:
  static power::GaugeSet gauges() { return power::set_of({power::Gauge::kHwpRequest}); }
  static EventScan open_scan(const PowerTrace& trace) { return scan_power_levels(trace, gauges(), trace.range()); }

  void read(const StoredEvent& event) override {
    for (const power::Level& level : read_power_levels(trace(), gauges(), event)) {
      const power::HwpRequest request(level.value);
      add(event, level.cpu,
          {hex_address(request.raw), integer_cell(request.minimum), integer_cell(request.maximum),
           integer_cell(request.desired), integer_cell(request.epp)});
    }
  }
};

constexpr auto kUtilityColumns = std::to_array<Column>({kPowerTs,
                                                        kPowerCpu,
                                                        kPowerEventId,
                                                        {"busy", "INTEGER"},
                                                        {"idle", "INTEGER"},
                                                        {"delivered_performance_percent", "INTEGER"},
                                                        {"utilization_percent", "REAL"},
                                                        {"utility_percent", "REAL"}});

class UtilityRows final : public PowerEventRows {
 public:
  UtilityRows(TraceReader& reader, TimeRange range) : PowerEventRows(reader, range, open_scan) {}

 private:
  static EventScan open_scan(const PowerTrace& trace) {
    return trace.scan(trace.range(), {power::Id::kUtility, power::Id::kUtilityHv});
  }

  void read(const StoredEvent& event) override {
    const std::optional<power::UtilityReport> report = trace().from_fields(event, power::read_utility_report);
    if (!report) return;
    const std::optional<double> utility = report->utility_percent();
    add(event, report->cpu,
        {integer_cell(report->busy), integer_cell(report->idle), integer_cell(report->delivered_percent),
         report->utilization_percent(), utility ? Cell{*utility} : Cell{}});
  }
};

}  // namespace

const TypedTable kIdlePeriodsTable{"idle_periods", "A time in which one processor slept, or its state is unknown.",
                                   kIdlePeriodColumns, open_rows<IdlePeriodRows>};
const TypedTable kIdleSelectionsTable{"idle_selections", "The choice of an idle state, and why none deeper.",
                                      kIdleSelectionColumns, open_rows<IdleSelectionRows>};
const TypedTable kExitLatenciesTable{"exit_latencies", "One measurement of how long the platform took to wake.",
                                     kExitLatencyColumns, open_rows<ExitLatencyRows>};
const TypedTable kPowerLevelsTable{"power_levels",
                                   "A new value of one processor's speed, cap, target state or parking.",
                                   kPowerLevelColumns, open_rows<PowerLevelRows>};
const TypedTable kHwpRequestsTable{"hwp_requests", "A performance request to one processor, read as Intel's HWP.",
                                   kHwpRequestColumns, open_rows<HwpRequestRows>};
const TypedTable kUtilityTable{"utility", "How busy one processor was since its last periodic check.", kUtilityColumns,
                               open_rows<UtilityRows>};

}  // namespace etwlens::storage
