#pragma once

#include "storage/trace/trace_info.h"

namespace etwlens {

// Of the traces that sessions record.
constexpr const char* kLiveKind = "live";
constexpr const char* kReplayKind = "replay";

// Only then are its pids those of running processes.
inline bool records_this_machine(const storage::TraceInfo& trace) {
  return trace.kind == kLiveKind && trace.state == storage::TraceState::kRecording;
}

}  // namespace etwlens
