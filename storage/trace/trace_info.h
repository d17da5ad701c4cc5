#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "decoder/base/time.h"
#include "storage/ids.h"
#include "storage/trace/loss.h"
#include "storage/trace/trace_kinds.h"

namespace etwlens::storage {

enum class TraceState : uint8_t {
  kComplete,
  kRecording,
  kUnreadable,  // its file is damaged, missing or from a newer etwlens; the warnings say which
};

// At `ts` the wall clock showed `time`. The two drift apart, and jump when the machine sleeps or its clock is set.
struct Anchor {
  Nanos ts = 0;
  FileTime time;
};

// What is known of a trace without reading its events. A machine fact of zero is unknown.
struct TraceInfo {
  std::string id;
  std::string name;
  std::string kind;     // one of trace_kinds.h, or "live" or "replay" if it was recorded
  std::string session;  // that recorded it, if any
  TraceState state = TraceState::kComplete;
  bool made_up = false;
  bool is_always_on = false;
  bool is_by_hand = true;  // neither always on nor made by a rule, so it can be "latest"
  int64_t revision = 0;    // rises with each commit
  FileTime start;
  Nanos first_ts = 0;
  Nanos last_ts = 0;
  uint64_t events = 0;  // that are held
  EventId last_event_id = 0;
  uint64_t bytes = 0;
  uint32_t os_build = 0;
  uint32_t cpus = 0;
  uint32_t pointer_size = 0;
  std::optional<Nanos> whole_from;  // once events have expired: none has from this time on
  std::vector<Loss> losses;
  std::vector<Anchor> anchors;  // by ts
  std::map<std::string, std::string> facts;
  std::vector<std::string> warnings;

  // The shortest range that holds the start and every event.
  TimeRange span() const { return {first_ts, last_ts + 1}; }

  FileTime time_at(Nanos ts) const;
  // If the clock was set back and showed that time twice, the later of the two.
  Nanos ts_at(FileTime time) const;

  // Those that touch the range.
  std::vector<Loss> losses_in(TimeRange range) const;
  LossTotal loss_in(TimeRange range) const;
  bool has_expired(TimeRange range) const { return whole_from && range.from < *whole_from; }
};

}  // namespace etwlens::storage
