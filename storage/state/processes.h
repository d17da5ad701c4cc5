#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/chunks/chunk.h"
#include "storage/sqlite/database.h"

namespace etwlens::storage {

// One lifetime of a pid. What the trace does not tell is empty.
struct Process {
  ProcessId id{};
  uint32_t pid = 0;
  std::string name;
  std::string command_line;
  std::optional<uint32_t> parent_pid;
  std::optional<Nanos> start;
  std::optional<Nanos> end;
  std::optional<int64_t> exit_status;
  // The pid's events in this range are this process's. It runs past the exit, until the pid is used again.
  TimeRange owns;

  bool has_records() const { return static_cast<int64_t>(id) != pid; }
};

class ProcessTimeline {
 public:
  ProcessTimeline() = default;
  // A pid that is sighted without a process record, or before its first Start, gets a process without a name.
  ProcessTimeline(sqlite::Database& database, std::span<const Sighting> sightings);

  // By pid, then by time.
  const std::vector<Process>& all() const { return processes_; }
  const Process* at(uint32_t pid, Nanos ts) const;
  const Process* find(ProcessId id) const;

 private:
  std::vector<Process> processes_;
};

}  // namespace etwlens::storage
