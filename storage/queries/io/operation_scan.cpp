#include "storage/queries/io/operation_scan.h"

#include <algorithm>

#include "decoder/base/text.h"
#include "storage/queries/evidence.h"

namespace etwlens::storage {
namespace {

bool is_completion_record(const TypeInfo& type) {
  return io::is_file_completion(type.type);
}

// A completion may come after the range, and in any process.
EventFilter io_records(const IoFilter& filter, bool with_completions) {
  EventFilter records = filter.events;
  if (with_completions)
    records = {.range = {records.range.from, std::min(records.range.to, kMaxNanos) + IoScan::kLongestWait}};
  records.type = [source = filter.source, with_completions](const TypeInfo& type) {
    const io::Action* const action = io::action_of(type.type);
    return action != nullptr ? action->source == source : with_completions && is_completion_record(type);
  };
  return records;
}

}  // namespace

IoScan::IoScan(TraceReader& reader, IoFilter filter, UnknownLayouts& unknown_layouts)
    : index_(reader.index()),
      filter_(std::move(filter)),
      unknown_layouts_(unknown_layouts),
      awaits_completions_(filter_.source == io::Source::kFile && holds_events(index_, is_completion_record)),
      readers_(index_),
      paths_(reader, filter_.source, unknown_layouts),
      events_(reader, io_records(filter_, awaits_completions_)) {}

const StoredIo* IoScan::next() {
  while (true) {
    if (!ended_.empty()) {
      current_ = std::move(ended_.back());
      ended_.pop_back();
      if (!filter_.failed || current_.has_failed() == *filter_.failed) return &current_;
    } else if (!read_event()) {
      if (under_way_.empty()) return nullptr;
      give_up_waiting();
    }
  }
}

bool IoScan::read_event() {
  const StoredEvent* const event = events_.next();
  if (event == nullptr || (event->ts() >= range().to && under_way_.empty())) return false;
  std::optional<io::Operation> operation =
      readers_.of(*event).read(event->record().payload, event->ts(), event->clock());
  if (!operation) {
    unknown_layouts_.add(*event, kUnreadableIoRecord);
  } else if (operation->action == nullptr) {
    end(operation->irp, &*operation);
  } else {
    // A request that is used again has ended, though its completion was lost.
    end(operation->irp, nullptr);
    if (event->ts() < range().to) begin(*event, std::move(*operation));
  }
  return true;
}

void IoScan::begin(const StoredEvent& event, io::Operation operation) {
  StoredIo stored{std::move(operation), event.ts(), event.id(), IoOwner::of(event, index_), event.tid()};
  if (!is_wanted(stored)) return;
  stored.path = paths_.path_of(stored, {stored.ts, stored.event});
  if (filter_.path && !contains_ignoring_case(stored.path, *filter_.path)) return;
  if (!awaits_completions_) {
    ended_.push_back(std::move(stored));
    return;
  }
  if (under_way_.size() == kMaxUnderWay) give_up_waiting();
  const uint64_t irp = stored.irp;
  under_way_.emplace(irp, std::move(stored));
}

void IoScan::end(uint64_t irp, const io::Operation* completion) {
  const auto found = under_way_.extract(irp);
  if (!found) return;
  if (completion != nullptr) found.mapped().complete(*completion);
  ended_.push_back(std::move(found.mapped()));
}

void IoScan::give_up_waiting() {
  while (!under_way_.empty()) end(under_way_.begin()->first, nullptr);
}

bool IoScan::is_wanted(const StoredIo& operation) const {
  const Process* const process = operation.owner.process;
  if (filter_.events.pid && operation.owner.pid != *filter_.events.pid) return false;
  if (filter_.events.process && (process == nullptr || process->id != *filter_.events.process)) return false;
  if (filter_.disk && operation.disk != filter_.disk) return false;
  return !filter_.action || operation.action->name == *filter_.action;
}

}  // namespace etwlens::storage
