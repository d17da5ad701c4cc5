#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/trace/trace_index.h"

namespace etwlens::storage {

// Every part that is set must hold.
struct StateFilter {
  std::optional<uint32_t> pid;
  std::optional<ProcessId> process;
  std::string name_part;  // in any ASCII case
  std::optional<Nanos> at;
};

std::vector<const Process*> list_processes(const TraceIndex& index, const StateFilter& filter);
std::vector<const Thread*> list_threads(const TraceIndex& index, const StateFilter& filter);
std::vector<const Module*> list_modules(const TraceIndex& index, const StateFilter& filter);

}  // namespace etwlens::storage
