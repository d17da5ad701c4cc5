#include "service/rules/watched_trace.h"

#include <algorithm>
#include <vector>

namespace etwlens::rules {
namespace {

using storage::TraceInfo;

bool is_named(const TraceInfo& trace, const std::string& watched) {
  const bool is_live = trace.is_always_on && trace.state == storage::TraceState::kRecording;
  return trace.id == watched || trace.name == watched || (is_live && watched == "live");
}

bool is_of_session(const TraceInfo& trace, const std::string& watched) {
  return !watched.empty() && trace.session == watched;
}

const TraceInfo* newest_watched(const std::vector<TraceInfo>& traces, const std::string& watched) {
  for (const auto answers : {is_named, is_of_session}) {
    const auto found = std::find_if(traces.rbegin(), traces.rend(), [&](const TraceInfo& trace) {
      return trace.state != storage::TraceState::kUnreadable && answers(trace, watched);
    });
    if (found != traces.rend()) return &*found;
  }
  return nullptr;
}

Cursor cursor_in(const TraceInfo& chosen, storage::EventId event, const std::vector<TraceInfo>& traces,
                 const std::string& watched) {
  Cursor cursor{chosen.id, event};
  for (const TraceInfo& trace : traces) {
    const bool answers = is_named(trace, watched) || is_of_session(trace, watched);
    if (answers && trace.id != chosen.id) cursor.passed.push_back(trace.id);
  }
  return cursor;
}

}  // namespace

std::optional<TraceInfo> find_watched_trace(const storage::Store& store, const std::string& watched) {
  const std::vector<TraceInfo> traces = store.traces();
  const TraceInfo* const newest = newest_watched(traces, watched);
  return newest != nullptr ? std::optional(*newest) : std::nullopt;
}

Cursor end_of_watched_trace(const storage::Store& store, const std::string& watched) {
  const std::vector<TraceInfo> traces = store.traces();
  const TraceInfo* const newest = newest_watched(traces, watched);
  return newest != nullptr ? cursor_in(*newest, newest->last_event_id, traces, watched) : Cursor();
}

std::optional<Place> place_to_check(const storage::Store& store, const std::string& watched, const Cursor& cursor) {
  const std::vector<TraceInfo> traces = store.traces();
  const auto present = std::ranges::find(traces, cursor.trace, &TraceInfo::id);
  if (present != traces.end() && present->last_event_id > cursor.event) return Place{*present, cursor};

  const TraceInfo* const newest = newest_watched(traces, watched);
  if (newest == nullptr) return std::nullopt;
  if (newest->id == cursor.trace) return Place{*newest, cursor};
  const bool was_passed = std::ranges::count(cursor.passed, newest->id) > 0;
  return Place{*newest, cursor_in(*newest, was_passed ? newest->last_event_id : 0, traces, watched)};
}

}  // namespace etwlens::rules
