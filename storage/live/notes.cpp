#include "storage/live/notes.h"

#include <algorithm>
#include <cstdlib>

namespace etwlens::storage {
namespace {

constexpr Nanos kClockTolerance = 1'000'000;

// An outage has no count, so a sum would hide it.
std::pair<LossStage, bool> kind_of(const Loss& loss) {
  return {loss.stage, loss.is_outage()};
}

Nanos clamped(Nanos ts) {
  return std::clamp(ts, -kMaxNanos, kMaxNanos);
}

void merge_nearest(std::vector<Loss>& losses) {
  std::ranges::sort(losses, {}, [](const Loss& loss) { return std::pair(kind_of(loss), loss.range.from); });
  const auto gap_after = [&losses](size_t index) {
    return kind_of(losses[index]) == kind_of(losses[index + 1])
               ? clamped(losses[index + 1].range.from) - clamped(losses[index].range.to)
               : INT64_MAX;
  };
  size_t nearest = 0;
  for (size_t index = 1; index + 1 < losses.size(); ++index) {
    if (gap_after(index) < gap_after(nearest)) nearest = index;
  }
  const auto next = losses.begin() + static_cast<std::ptrdiff_t>(nearest) + 1;
  losses[nearest].range.to = std::max(losses[nearest].range.to, next->range.to);
  losses[nearest].events += next->events;
  losses[nearest].buffers += next->buffers;
  losses.erase(next);
}

Nanos correction(const Anchor& before, const Anchor& anchor) {
  return std::abs(anchor.time.since(before.time.plus(anchor.ts - before.ts)));
}

}  // namespace

void add_loss(TraceInfo& notes, const Loss& loss) {
  TimeRange& range = notes.losses.emplace_back(loss).range;
  range.to = std::max(range.to, clamped(range.from) + 1);
  if (notes.losses.size() > kMaxLosses) merge_nearest(notes.losses);
}

bool add_anchor(TraceInfo& notes, Anchor anchor) {
  std::vector<Anchor>& anchors = notes.anchors;
  anchor.ts = clamped(anchor.ts);
  if (!anchors.empty() && anchor.ts <= anchors.back().ts) return false;
  if (std::abs(anchor.time.since(notes.time_at(anchor.ts))) < kClockTolerance) return false;
  anchors.push_back(anchor);
  if (anchors.size() <= kMaxAnchors) return true;
  auto least = anchors.begin() + 1;
  for (auto candidate = least; candidate + 1 != anchors.end(); ++candidate) {
    if (correction(*(candidate - 1), *candidate) < correction(*(least - 1), *least)) least = candidate;
  }
  anchors.erase(least);
  return true;
}

bool add_warning(TraceInfo& notes, const std::string& text) {
  std::vector<std::string>& warnings = notes.warnings;
  if (std::ranges::find(warnings, text) != warnings.end()) return false;
  if (warnings.size() == kMaxRecordingWarnings) warnings.erase(warnings.begin() + kMaxRecordingWarnings / 2);
  warnings.push_back(text);
  return true;
}

void copy_notes(const TraceInfo& from, TraceInfo& to) {
  to.losses = from.losses;
  to.anchors = from.anchors;
  to.facts = from.facts;
  to.warnings = from.warnings;
}

}  // namespace etwlens::storage
