#include "storage/queries/dump/report.h"

#include <algorithm>

#include "decoder/events/providers.h"
#include "decoder/interrupts/routine_run.h"
#include "storage/queries/cpu/switch_scan.h"
#include "storage/queries/waits/question.h"
#include "storage/trace/event_scan.h"

namespace etwlens::storage {
namespace {

constexpr std::array kDumpDpcs = {interrupts::Variety::kOrdinaryDpc, interrupts::Variety::kTimerDpc,
                                  interrupts::Variety::kThreadedDpc};
constexpr std::array kDumpIsrs = {interrupts::Variety::kLineIsr, interrupts::Variety::kMessageIsr};

void note_last_events(TraceReader& reader, std::span<const interrupts::Variety> varieties,
                      std::vector<DumpProcessor>& processors, std::optional<Nanos> DumpProcessor::*last) {
  const auto is_wanted = [varieties](const TypeInfo& info) {
    return info.type.provider == providers::kPerfInfo &&
           std::ranges::count(varieties, interrupts::Variety{info.type.opcode}) != 0;
  };
  EventScan scan(reader, {.type = is_wanted}, Order::kDescending);
  for (size_t missing = processors.size(); missing != 0;) {
    const StoredEvent* const event = scan.next();
    if (event == nullptr) return;
    if (event->cpu() >= processors.size() || processors[event->cpu()].*last) continue;
    processors[event->cpu()].*last = event->ts();
    --missing;
  }
}

// A processor can run threads for seconds without a DPC or an ISR, so one that switched just before the dump was awake.
// Where no DPC or ISR was recorded, no times are used at all.
void note_late_switches(TraceReader& reader, Nanos end, std::vector<std::optional<Nanos>>& last_active) {
  constexpr Nanos kJustBefore = kNanosPerSecond;
  if (std::ranges::none_of(last_active, [](const auto& last) { return last.has_value(); })) return;
  SwitchScan scan(reader, {.from = end - kJustBefore});
  while (const cpu::ContextSwitch* const change = scan.next()) {
    if (change->cpu >= last_active.size()) continue;
    std::optional<Nanos>& last = last_active[change->cpu];
    last = std::max(last.value_or(change->ts), change->ts);
  }
}

std::vector<DumpLogger> load_dump_loggers(TraceReader& reader) {
  std::vector<DumpLogger> loggers;
  for (auto row = reader.database().prepare("SELECT * FROM dump_loggers ORDER BY id"); row.step();) {
    loggers.push_back({row.integer<uint32_t>(0), row.text(1), row.integer<dump::LoggerSource>(2),
                       row.integer<uint32_t>(3), row.integer<uint64_t>(4), row.integer<uint64_t>(5),
                       row.optional_integer(6), row.optional_integer(7)});
  }
  return loggers;
}

}  // namespace

DumpReport::DumpReport(TraceReader& reader)
    : dump(open_dump(reader)),
      ts(dump_ts(reader)),
      crash(reader, *dump),
      virtual_machine(dump::detect_virtual_machine(*dump)),
      loggers(load_dump_loggers(reader)) {
  const dump::Kernel kernel = kernel_of(*dump, reader.symbols());
  tasks = dump::read_tasks(kernel, reader.progress());
  if (!dump->bug_check) return;
  hangs = dumped_wait_findings(reader, kernel, tasks);

  const std::vector<dump::Processor> states = dump::read_processors(kernel);
  processors.reserve(states.size());
  for (const dump::Processor& state : states) processors.push_back({state});
  for (const dump::Thread& thread : tasks.threads) {
    if (thread.cpu) processors.at(*thread.cpu).thread = &thread;
  }
  note_last_events(reader, kDumpDpcs, processors, &DumpProcessor::last_dpc);
  note_last_events(reader, kDumpIsrs, processors, &DumpProcessor::last_isr);
  std::vector<std::optional<Nanos>> last_active;
  last_active.reserve(processors.size());
  for (const DumpProcessor& processor : processors)
    last_active.push_back(std::max(processor.last_dpc, processor.last_isr));
  note_late_switches(reader, ts, last_active);
  stall = dump::find_stall(*dump->bug_check, states, last_active, ts);
}

const dump::Thread* DumpReport::faulted_thread() const {
  const auto found = std::ranges::find_if(tasks.threads, &dump::Thread::faulted);
  return found != tasks.threads.end() ? &*found : nullptr;
}

}  // namespace etwlens::storage
