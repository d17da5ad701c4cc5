#include "storage/state/processes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "decoder/base/text.h"
#include "decoder/events/state_records.h"
#include "storage/state/lifetimes.h"

namespace etwlens::storage {
namespace {

using events::ProcessRecord;
using events::StateChange;

constexpr int64_t kMaxGeneration = 500'000'000;  // only a damaged file says more
// The kernel's own field for the name holds 15 bytes, and some records give no more than that.
constexpr size_t kShortestCutName = 14;

bool names_agree(std::string_view left, std::string_view right) {
  const size_t shorter = std::min(left.size(), right.size());
  if (shorter != 0 && shorter < kShortestCutName) return equals_ignoring_case(left, right);
  return equals_ignoring_case(left.substr(0, shorter), right.substr(0, shorter));
}

// Turns the records of each pid, in order of time, into processes.
class ProcessFolder {
 public:
  ProcessFolder(sqlite::Database& database, std::vector<Process>& processes)
      : select_expired_(database.prepare("SELECT count FROM expired_processes WHERE pid = ?")), processes_(processes) {}

  void add(const ProcessRecord& record, Nanos ts) {
    const bool is_first = processes_.empty() || processes_.back().pid != record.pid;
    if (is_first || !continues(processes_.back(), record, ts)) begin(record, ts, is_first);
    Process& process = processes_.back();
    note_change(process, record.change, ts);
    if (record.key != 0) key_ = record.key;
    if (record.name.size() > process.name.size()) process.name = record.name;
    if (process.command_line.empty()) process.command_line = record.command_line;
    if (!process.parent_pid) process.parent_pid = record.parent_pid;
    if (record.change == StateChange::kEnd) process.exit_status = record.exit_status;
  }

 private:
  bool continues(const Process& process, const ProcessRecord& record, Nanos ts) const {
    if (key_ != 0 && record.key != 0 && key_ != record.key) return false;
    if (process.parent_pid && record.parent_pid && process.parent_pid != record.parent_pid) return false;
    return names_agree(process.name, record.name) && fits_lifetime(process, first_record_, record.change, ts);
  }

  void begin(const ProcessRecord& record, Nanos ts, bool is_first) {
    Process process{.pid = record.pid};
    if (is_first) {
      const int64_t expired = select_expired_.with(record.pid).step() ? select_expired_.integer(0) : 0;
      process.id = ProcessId{record.pid + (std::clamp<int64_t>(expired, 0, kMaxGeneration) + 1) * kProcessIdsPerPidUse};
      if (record.change == StateChange::kStart) process.owns.from = ts;
    } else {
      Process& previous = processes_.back();
      process.id = ProcessId{static_cast<int64_t>(previous.id) + kProcessIdsPerPidUse};
      // Without its Start, it may have had the pid ever since the one before was gone.
      const bool start_was_lost = record.change != StateChange::kStart && previous.end;
      process.owns.from = previous.owns.to = start_was_lost ? std::min(ts, *previous.end + kEchoWindow) : ts;
    }
    processes_.push_back(std::move(process));
    first_record_ = ts;
    key_ = 0;
  }

  sqlite::Statement select_expired_;
  std::vector<Process>& processes_;
  Nanos first_record_ = 0;
  uint64_t key_ = 0;
};

std::pair<uint32_t, Nanos> place_of(const Process& process) {
  return {process.pid, process.owns.from};
}

}  // namespace

ProcessTimeline::ProcessTimeline(sqlite::Database& database, std::span<const Sighting> sightings) {
  ProcessFolder folder(database, processes_);
  for (auto row = database.prepare("SELECT * FROM process_records ORDER BY pid, ts, change, name"); row.step();) {
    folder.add({.change = row.integer<StateChange>(2),
                .pid = row.integer<uint32_t>(0),
                .parent_pid = row.optional_integer<uint32_t>(3),
                .key = row.integer<uint64_t>(4),
                .exit_status = row.optional_integer(5),
                .name = row.text(6),
                .command_line = row.text(7)},
               row.integer(1));
  }

  std::map<uint32_t, Process> unrecorded;
  for (const auto& [subject, first_ts, count] : sightings) {
    if (subject.pid == kNoId || at(subject.pid, first_ts) != nullptr) continue;
    Process process{.id = ProcessId{subject.pid}, .pid = subject.pid, .name = subject.pid == 0 ? "Idle" : ""};
    const auto successor = std::ranges::lower_bound(processes_, subject.pid, {}, &Process::pid);
    if (successor != processes_.end() && successor->pid == subject.pid) process.owns.to = successor->owns.from;
    unrecorded.try_emplace(subject.pid, std::move(process));
  }
  for (auto& [pid, process] : unrecorded) processes_.push_back(std::move(process));
  std::ranges::stable_sort(processes_, {}, place_of);
}

const Process* ProcessTimeline::at(uint32_t pid, Nanos ts) const {
  const auto after = std::ranges::upper_bound(processes_, std::pair(pid, ts), {}, place_of);
  return after != processes_.begin() && (after - 1)->pid == pid ? &*(after - 1) : nullptr;
}

const Process* ProcessTimeline::find(ProcessId id) const {
  const auto order = [](ProcessId of) { return std::pair(static_cast<int64_t>(of) % kProcessIdsPerPidUse, of); };
  const auto found = std::ranges::lower_bound(processes_, order(id), {}, [&](const Process& p) { return order(p.id); });
  return found != processes_.end() && found->id == id ? &*found : nullptr;
}

}  // namespace etwlens::storage
