#include "storage/queries/cpu/load_table.h"

#include <algorithm>
#include <array>

#include "storage/queries/cpu/sample_sources.h"
#include "storage/queries/cpu/usage.h"

namespace etwlens::storage {
namespace {

constexpr auto kLoadColumns = std::to_array<Column>({{"ts", "INTEGER", Column::Pushdown::kRange},
                                                     {"pid", "INTEGER"},
                                                     {"process_id", "INTEGER"},
                                                     {"process", "TEXT"},
                                                     {"busy_ns", "INTEGER"},
                                                     {"percent", "REAL"}});
constexpr Nanos kSecondsPerBatch = 3600;

Nanos start_of_second(Nanos ts) {
  return ts - (ts % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond;
}

class LoadRows final : public RowSource {
 public:
  LoadRows(TraceReader& reader, TimeRange range)
      : reader_(reader),
        evidence_(std::ranges::any_of(reader.index().types, is_cpu_timer_sample) ? UsageEvidence::kSamples
                                                                                 : UsageEvidence::kSwitches) {
    const TraceInfo& trace = reader.info();
    range = range.within({start_of_second(trace.first_ts), trace.last_ts + 1});
    left_ = {start_of_second(range.from), start_of_second(range.to - 1) + kNanosPerSecond};
  }

  bool next(std::vector<Cell>& row) override {
    while (batch_.empty() && left_.from < left_.to) read_batch();
    if (batch_.empty()) return false;
    const auto [ts, owner, busy] = batch_.back();
    batch_.pop_back();
    const double capacity = static_cast<double>(reader_.info().cpus) * kNanosPerSecond;
    row = {ts,
           id_cell(owner.pid),
           owner.process != nullptr ? integer_cell(owner.process->id) : Cell(),
           owner.process != nullptr ? text_cell(owner.process->name) : Cell(),
           integer_cell(busy),
           capacity > 0 ? Cell(100 * static_cast<double>(busy) / capacity) : Cell()};
    return true;
  }

 private:
  struct Load {
    Nanos ts = 0;
    CpuOwner owner;
    uint64_t busy = 0;
  };

  std::vector<CpuUsage::Series> processes_in(const Buckets& buckets) {
    return cpu_usage(reader_, {}, buckets, evidence_, ScheduleGroup::kProcess).series;
  }

  void read_batch() {
    reader_.progress().check();
    const Nanos seconds = std::min((left_.to - left_.from) / kNanosPerSecond, kSecondsPerBatch);
    const Buckets buckets({left_.from, left_.from + seconds * kNanosPerSecond}, static_cast<size_t>(seconds));
    left_.from = buckets.range().to;
    for (const CpuUsage::Series& series : processes_in(buckets)) {
      for (const auto& [bucket, busy] : series.busy)
        batch_.push_back({buckets.span(bucket).from, series.key.owner, busy});
    }
    std::ranges::stable_sort(batch_, std::ranges::greater(), &Load::ts);
    if (batch_.empty()) skip_idle_time();
  }

  // In strides that double, since one wild time can stretch a trace over a century.
  void skip_idle_time() {
    for (Nanos stride = kSecondsPerBatch * kNanosPerSecond; stride < (left_.to - left_.from) / 2; stride *= 2) {
      if (!processes_in(Buckets({left_.from, left_.from + stride}, 1)).empty()) return;
      left_.from += stride;
    }
  }

  TraceReader& reader_;
  UsageEvidence evidence_;
  TimeRange left_;
  std::vector<Load> batch_;  // the next row last
};

}  // namespace

const TypedTable kCpuLoadTable{"cpu_load", "One process's use of the processors in one second.", kLoadColumns,
                               open_rows<LoadRows>};

}  // namespace etwlens::storage
