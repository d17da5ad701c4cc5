#pragma once

#include <optional>
#include <vector>

#include "storage/queries/cpu/scheduling.h"

namespace etwlens::storage {

// Any of these may part the rows.
struct SystemCallGroups {
  bool by_routine = true;
  bool by_status = true;
  bool by_process = false;
};

struct SystemCalls {
  // Only the fields that part the rows are set.
  struct Key {
    std::optional<uint64_t> routine;
    const Module* module = nullptr;
    std::optional<uint32_t> status;  // nothing also for calls whose exit is not known
    CpuOwner process;

    friend auto operator<=>(const Key&, const Key&) = default;
  };

  struct Row {
    Key key;
    uint64_t calls = 0;
    uint64_t failures = 0;
    CpuDurations returned;
  };

  Row all;
  uint64_t without_thread = 0;
  uint64_t exits_without_entry = 0;  // of any thread
  SchedulerFlaws flaws;
  std::vector<Row> rows;  // the commonest first
};

// The calls that were entered in the filter's range.
SystemCalls count_system_calls(TraceReader& reader, const EventFilter& filter, SystemCallGroups groups);

}  // namespace etwlens::storage
