#pragma once

#include <compare>

#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

// The process that asked for something.
struct IoOwner {
  uint32_t pid = kNoId;
  const Process* process = nullptr;  // those of one pid lie in the order of their lifetimes

  static IoOwner of(const StoredEvent& event, const TraceIndex& index) {
    const uint32_t owner = event.pid();
    return {owner, index.processes.at(owner, event.ts())};
  }

  uint64_t hash() const { return process != nullptr ? static_cast<uint64_t>(process->id) : pid; }
  friend auto operator<=>(const IoOwner&, const IoOwner&) = default;
};

}  // namespace etwlens::storage
