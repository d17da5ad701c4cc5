#include "storage/trace/event_filter.h"

#include <algorithm>

namespace etwlens::storage {
namespace {

// A process is its pid during the time that it owns that pid.
void replace_process_by_pid(EventFilter& filter, const Process* process) {
  if (process == nullptr || filter.pid.value_or(process->pid) != process->pid) {
    filter.range = {0, 0};
    return;
  }
  filter.pid = process->pid;
  filter.range = filter.range.within(process->owns);
}

}  // namespace

EventMatcher::EventMatcher(const TraceIndex& index, EventFilter filter) : filter_(std::move(filter)) {
  if (filter_.process) replace_process_by_pid(filter_, index.processes.find(*filter_.process));
  if (filter_.pid) tids_of_pid_ = index.threads.tids_of(*filter_.pid);
  if (!filter_.type) return;
  for (const TypeInfo& type : index.types) accepted_types_.push_back(filter_.type(type) ? 1 : 0);
}

bool EventMatcher::may_match(const ChunkSummary& chunk) const {
  if (chunk.last_ts < range().from || chunk.first_ts >= range().to || range().from >= range().to) return false;
  return std::ranges::any_of(chunk.types, [this](const TypeCount& entry) { return accepts_type(entry.type); }) &&
         std::ranges::any_of(chunk.subjects, [this](const Sighting& seen) { return may_match(seen.subject); });
}

bool EventMatcher::is_decided_by_type(const ChunkSummary& chunk) const {
  return !filter_.pid && !filter_.tid && !filter_.cpu && range().contains(chunk.first_ts) &&
         range().contains(chunk.last_ts);
}

bool EventMatcher::may_match(Subject subject) const {
  if (filter_.tid && subject.tid != *filter_.tid) return false;
  if (!filter_.pid || subject.pid == *filter_.pid) return true;
  return subject.pid == kNoId && std::ranges::binary_search(tids_of_pid_, subject.tid);
}

}  // namespace etwlens::storage
