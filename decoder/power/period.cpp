#include "decoder/power/period.h"

namespace etwlens::power {
namespace {

CState state_between(const Transition& start, const Transition& end) {
  if (end.follows_gap || is_idle(start.after) != is_idle(end.before)) return kUnknownState;
  return start.after == kSomeIdleState ? end.before : start.after;
}

}  // namespace

Period period_between(const Transition* start, const Transition* end, TimeRange held) {
  if (start == nullptr) return {end->cpu, {held.from, end->ts}, end->before, std::nullopt, *end};
  if (end == nullptr) return {start->cpu, {start->ts, held.to}, start->after, *start, std::nullopt};
  return {start->cpu, {start->ts, end->ts}, state_between(*start, *end), *start, *end};
}

}  // namespace etwlens::power
