#include "storage/trace/excerpt_state.h"

#include <algorithm>
#include <charconv>

namespace etwlens::storage {
namespace {

// A symbol store's key begins with it, in eight hex digits.
uint32_t time_stamp_of(const Module& module) {
  constexpr size_t kDigits = 8;
  uint32_t stamp = 0;
  if (module.key.size() > kDigits) std::from_chars(module.key.data(), module.key.data() + kDigits, stamp, 16);
  return stamp;
}

}  // namespace

bool ExcerptState::is_chosen(const Process* process) const {
  return excerpt_.processes.empty() ||
         (process != nullptr && (process->pid == 0 || std::ranges::count(excerpt_.processes, process->id) != 0));
}

void ExcerptState::note(const StoredEvent& event) {
  named_.insert(event.process());
  named_.insert(index_.threads.at(event.tid(), event.ts()));
}

void ExcerptState::write_to(ExcerptSink& sink) const {
  write_processes(sink);
  write_threads(sink);
  write_modules(sink);
}

bool ExcerptState::is_needed(const Process* process) const {
  if (process == nullptr || !is_chosen(process)) return false;
  return named_.contains(process) || (process->owns.from < range_.to && process->owns.to > range_.from &&
                                      process->end.value_or(kMaxNanos) >= range_.from);
}

// Where an event of the range says the same, the two count as one.
template <typename Record, typename Lifetime>
void ExcerptState::write(ExcerptSink& sink, Record record, const Lifetime& lifetime, Nanos exists_from) const {
  const auto add = [&](events::StateChange change, Nanos ts) {
    record.change = change;
    events::StateRecord state = record;
    if (excerpt_.edit_state) excerpt_.edit_state(state);
    sink.add_state(state, ts);
  };
  const Nanos end = lifetime.end.value_or(kMaxNanos);
  if (lifetime.start) {
    add(events::StateChange::kStart, *lifetime.start);
  } else {
    add(events::StateChange::kRundown, std::max(exists_from, std::min(range_.from - 1, end)));
  }
  if (end < range_.to) add(events::StateChange::kEnd, end);
}

void ExcerptState::write_processes(ExcerptSink& sink) const {
  uint32_t counted_pid = kNoId;
  for (const Process& process : index_.processes.all()) {
    if (!process.has_records() || !is_needed(&process)) continue;
    const int64_t earlier = static_cast<int64_t>(process.id) / kProcessIdsPerPidUse - 1;
    if (process.pid != counted_pid && earlier > 0) sink.add_earlier_processes(process.pid, earlier);
    counted_pid = process.pid;
    const events::ProcessRecord record{.pid = process.pid,
                                       .parent_pid = process.parent_pid,
                                       .exit_status = process.exit_status,
                                       .name = process.name,
                                       .command_line = process.command_line};
    write(sink, record, process, process.owns.from);
  }
}

void ExcerptState::write_threads(ExcerptSink& sink) const {
  const std::vector<Thread>& threads = index_.threads.all();
  for (size_t index = 0; index < threads.size(); ++index) {
    const Thread& thread = threads[index];
    const Process* const process = index_.process_of(thread);
    const bool is_first = index == 0 || threads[index - 1].tid != thread.tid;
    const bool is_replaced = index + 1 < threads.size() && threads[index + 1].tid == thread.tid &&
                             threads[index + 1].first_seen <= range_.from;
    const bool has_begun = thread.first_seen < range_.to || (is_first && !thread.start);
    const bool lives = has_begun && !is_replaced && thread.end.value_or(kMaxNanos) >= range_.from;
    if (!is_needed(process) || !(lives || named_.contains(&thread))) continue;
    write(sink, events::ThreadRecord{.pid = thread.pid, .tid = thread.tid, .name = thread.name}, thread,
          is_first ? process->owns.from : thread.first_seen);
  }
}

void ExcerptState::write_modules(ExcerptSink& sink) const {
  const std::vector<Module>& modules = index_.modules.all();
  for (size_t index = 0; index < modules.size(); ++index) {
    const Module& module = modules[index];
    const Process* const process = module.process ? index_.processes.find(*module.process) : nullptr;
    // A heap block outlives the library that allocated it, so a module is of use until another takes its base.
    const bool is_replaced = index + 1 < modules.size() && modules[index + 1].base == module.base &&
                             modules[index + 1].process == module.process &&
                             modules[index + 1].mapped.from <= range_.from;
    if (is_replaced || module.mapped.from >= range_.to || (module.process && !is_needed(process))) continue;
    const events::ImageRecord record{.pid = module.pid,
                                     .base = module.base,
                                     .size = module.size,
                                     .time_stamp = time_stamp_of(module),
                                     .path = module.path,
                                     .pdb = module.pdb,
                                     .pdb_key = module.pdb_key};
    write(sink, record, module, std::max(module.mapped.from, process != nullptr ? process->owns.from : -kMaxNanos));
  }
}

}  // namespace etwlens::storage
