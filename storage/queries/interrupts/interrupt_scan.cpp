#include "storage/queries/interrupts/interrupt_scan.h"

#include <algorithm>

#include "decoder/base/text.h"

namespace etwlens::storage {
namespace {

// A record is written when its run ends, which may be long after the range.
EventFilter records_touching(const InterruptFilter& filter) {
  return {.range = {filter.range.from, std::min(filter.range.to, kMaxNanos) + interrupts::kLongestRun},
          .cpu = filter.cpu,
          .type = is_interrupt_record};
}

// DPCs do not nest, so a processor that has begun one after the range has no earlier run left to end. That does not
// hold for runs that DPCs can cut into. 0 if there is no such shortcut.
size_t processors_to_await(const TraceReader& reader, const InterruptFilter& filter) {
  const bool has_preemptible = std::ranges::any_of(reader.index().types, [](const TypeInfo& type) {
    const std::optional<interrupts::Variety> variety = interrupts::variety_of(type.type);
    return variety && interrupts::is_preemptible(*variety);
  });
  if (has_preemptible) return 0;
  return filter.cpu ? 1 : reader.info().cpus;
}

}  // namespace

bool is_interrupt_record(const TypeInfo& type) {
  return interrupts::variety_of(type.type).has_value();
}

InterruptScan::InterruptScan(TraceReader& reader, InterruptFilter filter, UnknownLayouts& unknown_layouts)
    : reader_(reader),
      filter_(std::move(filter)),
      unknown_layouts_(unknown_layouts),
      events_(reader, records_touching(filter_)),
      processors_to_await_(processors_to_await(reader, filter_)) {}

const StoredInterrupt* InterruptScan::next() {
  while (processors_to_await_ == 0 || past_range_.size() < processors_to_await_) {
    const StoredEvent* const event = events_.next();
    if (event == nullptr) break;
    const auto run = interrupts::read_routine_run(event->record(), event->ts(), event->clock());
    if (!run) {
      unknown_layouts_.add(*event, "It is cut short, or its start time cannot be right.");
    } else if (run->span.from < filter_.range.to) {
      current_ = {*run, event->id(), reader_.index().modules.at(nullptr, run->routine, event->ts())};
      if (is_wanted(current_)) return &current_;
    } else if (run->kind() == interrupts::Kind::kDpc) {
      past_range_.insert(run->cpu);
    }
  }
  return nullptr;
}

bool InterruptScan::began_in_range(const StoredInterrupt& run) const {
  return filter_.range.contains(std::max(run.span.from, reader_.info().first_ts));
}

bool InterruptScan::is_wanted(const StoredInterrupt& run) const {
  if (filter_.kind && run.kind() != *filter_.kind) return false;
  if (!filter_.module) return true;
  const std::string_view name = run.module_name();
  return equals_ignoring_case(name, *filter_.module) ||
         equals_ignoring_case(name.substr(0, name.rfind('.')), *filter_.module);
}

}  // namespace etwlens::storage
