#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "storage/live/pruning.h"
#include "storage/state/timelines.h"
#include "storage/trace/trace_file.h"

namespace etwlens::storage {
namespace {

// A stack, or an event of a processor that flushes late, may still come for what ended this recently.
constexpr Nanos kGrace = 60 * kNanosPerSecond;

// When each id may occur in events that are held: from its first sighting to the end of its last chunk.
class Occurrences {
 public:
  void add(uint32_t id, TimeRange range) {
    TimeRange& known = ranges_.try_emplace(id, range).first->second;
    known = {std::min(known.from, range.from), std::max(known.to, range.to)};
  }

  std::optional<TimeRange> within(uint32_t id, TimeRange range) const {
    const auto found = ranges_.find(id);
    if (found == ranges_.end()) return std::nullopt;
    const TimeRange shared = found->second.within(range);
    return shared.from < shared.to ? std::optional(shared) : std::nullopt;
  }

 private:
  std::unordered_map<uint32_t, TimeRange> ranges_;
};

// Sources expire at different speeds. Taken together, one old heap snapshot would keep all that came after it.
using OccurrencesByStream = std::array<Occurrences, kStreamCount>;

bool occurs(const OccurrencesByStream& occurrences, uint32_t id, TimeRange range) {
  return std::ranges::any_of(occurrences,
                             [&](const Occurrences& stream) { return stream.within(id, range).has_value(); });
}

class StatePruner {
 public:
  StatePruner(sqlite::Database& database, const TraceInfo& info)
      : database_(database),
        chunks_(load_chunk_summaries(database, load_types(database).size())),
        state_(database, chunks_, info.pointer_size, nullptr),
        is_recording_(info.state == TraceState::kRecording),
        settled_before_(is_recording_ ? info.last_ts - kGrace : kMaxNanos) {
    for (const auto& chunk : chunks_) {
      const size_t stream = static_cast<size_t>(chunk->stream) % kStreamCount;
      for (const auto& [subject, first_ts, count] : chunk->subjects) {
        pids_[stream].add(subject.pid, {first_ts, chunk->last_ts + 1});
        tids_[stream].add(subject.tid, {first_ts, chunk->last_ts + 1});
      }
      if (chunk->stream != Stream::kMachine && chunk->stream != Stream::kSchemas) {
        oldest_ = std::min(oldest_, chunk->first_ts);
      }
    }
  }

  void run() {
    find_unneeded_threads();  // first: the threads that stay tell which further processes are needed
    find_unneeded_processes();
    find_unneeded_modules();
    delete_rows("thread_records", "tid, ts, change = 1, name", [this](const sqlite::Statement& row) {
      return state_.threads().at(row.integer<uint32_t>(1), row.integer(2));
    });
    delete_rows("process_records", "pid, ts, change = 1, name || command_line",
                [this](const sqlite::Statement& row) { return process_of(row); });
    delete_rows("image_records", "pid, ts, change IN (1, 3), change || ' ' || time_stamp || pdb_key, base",
                [this](const sqlite::Statement& row) {
                  return state_.modules().recorded_at(process_of(row), row.integer<uint64_t>(5), row.integer(2));
                });
    database_.execute("UPDATE derived SET prunings = prunings + 1");
  }

 private:
  bool is_over(std::optional<Nanos> end, Nanos replaced_at) const {
    return !is_recording_ || std::min(end.value_or(kMaxNanos), replaced_at) < settled_before_;
  }
  bool is_over(const Process* process) const { return process != nullptr && is_over(process->end, process->owns.to); }
  const Process* process_of(const sqlite::Statement& row) const {
    return state_.processes().at(row.integer<uint32_t>(1), row.integer(2));
  }

  void find_unneeded_threads() {
    const std::vector<Thread>& threads = state_.threads().all();
    for (size_t index = 0; index < threads.size(); ++index) {
      const Thread& thread = threads[index];
      TimeRange owns;
      if (index > 0 && threads[index - 1].tid == thread.tid) owns.from = thread.first_seen;
      if (index + 1 < threads.size() && threads[index + 1].tid == thread.tid) owns.to = threads[index + 1].first_seen;
      bool occurs_anywhere = false;
      for (size_t stream = 0; stream < kStreamCount; ++stream) {
        const std::optional<TimeRange> range = tids_[stream].within(thread.tid, owns);
        if (range) pids_[stream].add(thread.pid, *range);
        occurs_anywhere |= range.has_value();
      }
      const bool has_ended =
          is_over(thread.end, owns.to) || is_over(state_.processes().at(thread.pid, thread.first_seen));
      if (has_ended && !occurs_anywhere) unneeded_.insert(&thread);
    }
  }

  // A process_id counts the pid's earlier processes, so those go oldest first and leave their number behind.
  void find_unneeded_processes() {
    sqlite::Statement count =
        database_.prepare("INSERT INTO expired_processes VALUES(?, 1) ON CONFLICT DO UPDATE SET count = count + 1");
    uint32_t needed_pid = kNoId;
    for (const Process& process : state_.processes().all()) {
      if (!process.has_records() || process.pid == needed_pid) continue;
      if (is_over(&process) && !occurs(pids_, process.pid, process.owns)) {
        unneeded_.insert(&process);
        count.run(process.pid);
      } else {
        needed_pid = process.pid;
      }
    }
  }

  void find_unneeded_modules() {
    const std::vector<Module>& modules = state_.modules().all();
    for (size_t index = 0; index < modules.size(); ++index) {
      const Module& module = modules[index];
      // A heap block outlives the library that allocated it, so a module is of use until another takes its base.
      const bool is_replaced = index + 1 < modules.size() && modules[index + 1].base == module.base &&
                               modules[index + 1].process == module.process;
      const Nanos replaced_at = is_replaced ? modules[index + 1].mapped.from : kMaxNanos;
      if (is_unneeded(module, replaced_at)) unneeded_.insert(&module);
    }
  }

  bool is_unneeded(const Module& module, Nanos replaced_at) const {
    if (!module.process) return module.mapped.to <= std::min(oldest_, settled_before_);
    const Process* const process = state_.processes().find(*module.process);
    const TimeRange useful = TimeRange{module.mapped.from, replaced_at}.within(process->owns);
    return (is_over(process) || replaced_at < settled_before_) && !occurs(pids_, module.pid, useful);
  }

  // Deletes the rows of what is unneeded, and those that say again what an earlier one says of the same thing, as
  // each further rundown does. `columns` gives the id, ts, whether the row may be such a repeat, and what it says.
  template <typename About>
  void delete_rows(const std::string& table, const std::string& columns, const About& about) {
    std::vector<int64_t> doomed;
    std::set<std::pair<const void*, std::string>> said;
    for (auto row = database_.prepare("SELECT rowid, " + columns + " FROM " + table + " ORDER BY ts"); row.step();) {
      const void* const subject = about(row);
      const bool is_repeat = subject != nullptr && row.integer<bool>(3) && !said.emplace(subject, row.text(4)).second;
      if (is_repeat || unneeded_.contains(subject)) doomed.push_back(row.integer(0));
    }
    sqlite::Statement remove = database_.prepare("DELETE FROM " + table + " WHERE rowid = ?");
    for (const int64_t row_id : doomed) remove.run(row_id);
  }

  sqlite::Database& database_;
  ChunkSummaries chunks_;
  StateTimelines state_;
  bool is_recording_;
  Nanos settled_before_;
  Nanos oldest_ = kMaxNanos;
  OccurrencesByStream pids_;
  OccurrencesByStream tids_;
  std::unordered_set<const void*> unneeded_;  // threads, processes and modules
};

}  // namespace

void prune_state(sqlite::Database& database, const TraceInfo& info) {
  StatePruner(database, info).run();
}

}  // namespace etwlens::storage
