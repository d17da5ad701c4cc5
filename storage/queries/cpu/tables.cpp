#include "storage/queries/cpu/tables.h"

#include <algorithm>
#include <array>

#include "decoder/base/nt_status.h"
#include "decoder/base/text.h"
#include "storage/queries/cpu/owner.h"
#include "storage/queries/cpu/sample_sources.h"
#include "storage/queries/cpu/scheduler_scans.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::storage {
namespace {

// Each table begins with when, where and who.
template <size_t Count>
constexpr auto columns_after_owner(const std::array<Column, Count>& own) {
  constexpr auto kFirst = std::to_array<Column>({{"ts", "INTEGER", Column::Pushdown::kRange},
                                                 {"cpu", "INTEGER"},
                                                 {"pid", "INTEGER"},
                                                 {"process_id", "INTEGER"},
                                                 {"process", "TEXT"},
                                                 {"tid", "INTEGER"}});
  std::array<Column, kFirst.size() + Count> all;
  std::ranges::copy(own, std::ranges::copy(kFirst, all.begin()).out);
  return all;
}

void begin_owner_row(std::vector<Cell>& row, Nanos ts, std::optional<uint16_t> processor, const CpuOwner& owner) {
  const Process* const process = owner.process;
  row = {ts,
         integer_cell(processor),
         id_cell(owner.pid),
         process != nullptr ? integer_cell(process->id) : Cell(),
         process != nullptr ? text_cell(process->name) : Cell(),
         id_cell(owner.tid)};
}

Cell kept_text_cell(const std::string& text) {
  return text.empty() ? Cell() : Cell(text);
}

Cell length_cell(std::optional<TimeRange> time) {
  return time ? Cell(time->to - time->from) : Cell();
}

void add_code_cells(std::vector<Cell>& row, const Frame& frame) {
  row.insert(row.end(), {sortable_hex_address(frame.address), kept_text_cell(frame.module),
                         kept_text_cell(frame.function), kept_text_cell(frame.symbol())});
}

constexpr auto kSampleColumns = columns_after_owner(std::to_array<Column>({{"address", "TEXT"},
                                                                           {"module", "TEXT"},
                                                                           {"function", "TEXT"},
                                                                           {"symbol", "TEXT"},
                                                                           {"source", "INTEGER"},
                                                                           {"in_dpc", "INTEGER"},
                                                                           {"in_isr", "INTEGER"},
                                                                           {"event_id", "INTEGER"}}));

class SampleRows final : public RowSource {
 public:
  SampleRows(TraceReader& reader, TimeRange range)
      : reader_(reader), scan_(reader, {.range = range, .type = is_cpu_sample}) {}

  bool next(std::vector<Cell>& row) override {
    while (const StoredEvent* const event = scan_.next()) {
      const std::optional<cpu::Sample> sample = cpu::read_sample(event->record());
      if (!sample) continue;
      const CpuOwner owner = CpuOwner::at(reader_.index(), event->tid(), event->ts());
      begin_owner_row(row, event->ts(), event->cpu(), owner);
      add_code_cells(row, reader_.symbols().frame(owner.process, sample->address, event->ts()));
      row.insert(row.end(), {integer_cell(sample->source), integer_cell(sample->in_dpc), integer_cell(sample->in_isr),
                             event->id()});
      return true;
    }
    return false;
  }

 private:
  TraceReader& reader_;
  EventScan scan_;
};

constexpr auto kRunColumns = columns_after_owner(std::to_array<Column>({{"duration_ns", "INTEGER"}}));

class RunRows final : public RowSource {
 public:
  RunRows(TraceReader& reader, TimeRange range) : index_(reader.index()), scan_(reader, range) {}

  bool next(std::vector<Cell>& row) override {
    const std::optional<cpu::Run> run = scan_.next();
    if (!run) return false;
    begin_owner_row(row, run->time.from, run->cpu, CpuOwner::at(index_, run->tid, run->time.from));
    row.push_back(length_cell(run->time));
    return true;
  }

 private:
  const TraceIndex& index_;
  RunScan scan_;
};

constexpr auto kPauseColumns = columns_after_owner(std::to_array<Column>({{"reason", "TEXT"},
                                                                          {"wait_ns", "INTEGER"},
                                                                          {"ready_ns", "INTEGER"},
                                                                          {"event_id", "INTEGER"},
                                                                          {"waker_pid", "INTEGER"},
                                                                          {"waker_tid", "INTEGER"},
                                                                          {"by_dpc", "INTEGER"},
                                                                          {"wake_event_id", "INTEGER"}}));

class PauseRows final : public RowSource {
 public:
  PauseRows(TraceReader& reader, TimeRange /*range*/) : index_(reader.index()), scan_(reader) {}

  bool next(std::vector<Cell>& row) override {
    const std::optional<cpu::Pause> pause = scan_.next();
    if (!pause) return false;
    const std::optional<cpu::ContextSwitch>& resumed = pause->resumed;
    begin_owner_row(row, pause->first_known(), resumed ? std::optional(resumed->cpu) : std::nullopt,
                    CpuOwner::at(index_, pause->tid, pause->first_known()));
    row.insert(row.end(), {pause->wait_reason ? Cell(cpu::wait_reason_name(*pause->wait_reason)) : Cell(),
                           length_cell(pause->waiting()), length_cell(pause->ready()),
                           resumed ? Cell(resumed->event_id) : Cell()});
    if (const std::optional<cpu::Wake>& wake = pause->wake) {
      const CpuOwner waker = wake->by_dpc ? CpuOwner() : CpuOwner::at(index_, wake->waker_tid, wake->ts);
      row.insert(row.end(), {id_cell(waker.pid), id_cell(waker.tid), integer_cell(wake->by_dpc), wake->event_id});
    }
    row.resize(kPauseColumns.size());
    return true;
  }

 private:
  const TraceIndex& index_;
  PauseScan scan_;
};

constexpr auto kSystemCallColumns = columns_after_owner(std::to_array<Column>({{"address", "TEXT"},
                                                                               {"module", "TEXT"},
                                                                               {"function", "TEXT"},
                                                                               {"symbol", "TEXT"},
                                                                               {"status", "INTEGER"},
                                                                               {"status_name", "TEXT"},
                                                                               {"duration_ns", "INTEGER"},
                                                                               {"event_id", "INTEGER"}}));

class SystemCallRows final : public RowSource {
 public:
  SystemCallRows(TraceReader& reader, TimeRange range) : reader_(reader), scan_(reader, range) {}

  bool next(std::vector<Cell>& row) override {
    const std::optional<cpu::SystemCall> call = scan_.next();
    if (!call) return false;
    const CpuOwner owner = CpuOwner::at(reader_.index(), call->tid, call->ts);
    begin_owner_row(row, call->ts, call->cpu, owner);
    add_code_cells(row, reader_.symbols().frame(owner.process, call->routine, call->ts));
    row.insert(row.end(), {integer_cell(call->status), text_cell(call->status ? nt_status_name(*call->status) : ""),
                           integer_cell(call->duration), call->event_id});
    return true;
  }

 private:
  TraceReader& reader_;
  SystemCallScan scan_;
};

}  // namespace

const TypedTable kCpuSamplesTable = {"cpu_samples", "A sample, by the timer (source 0) or by a hardware counter.",
                                     kSampleColumns, open_rows<SampleRows>};
const TypedTable kCpuRunsTable = {"cpu_runs", "One stay of a thread on a processor.", kRunColumns, open_rows<RunRows>};
const TypedTable kThreadWaitsTable = {"thread_waits", "A thread's time off the processors: waiting, and then ready.",
                                      kPauseColumns, open_rows<PauseRows>};
const TypedTable kSystemCallsTable = {"system_calls", "A system call, with its status if its exit is known.",
                                      kSystemCallColumns, open_rows<SystemCallRows>};

}  // namespace etwlens::storage
