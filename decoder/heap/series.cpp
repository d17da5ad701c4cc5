#include "decoder/heap/series.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include <fmt/core.h>

#include "decoder/heap/stack_matching.h"

namespace etwlens::heap {
namespace {

constexpr size_t kUsualSizes = 3;

struct Sighting {
  std::pair<uint64_t, uint64_t> identity() const { return {address, uint64_t{size}}; }

  uint64_t address;
  uint64_t size : 40;
  uint64_t since : 24;  // the snapshot from which on it has been there
};

// One snapshot's blocks by stack, and within a stack by address.
class Sightings {
 public:
  explicit Sightings(size_t stacks) : starts_(stacks + 1) {}

  Sightings(size_t stacks, const std::vector<Heap>& heaps, const std::vector<StackIndex>& common) : Sightings(stacks) {
    for (const Heap& heap : heaps) {
      for (const Block& block : heap.blocks) ++starts_[common.at(block.stack()) + 1];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    all_.resize(starts_.back());
    std::vector<size_t> next = starts_;
    for (const Heap& heap : heaps) {
      for (const Block& block : heap.blocks) {
        all_[next[common[block.stack()]]++] = {block.address(), block.size() & Block::kMaxSize, 0};
      }
    }
    const auto is_before = [](const Sighting& a, const Sighting& b) { return a.identity() < b.identity(); };
    for (size_t stack = 0; stack < stacks; ++stack) {
      const std::span<Sighting> blocks = of(stack);
      if (!std::ranges::is_sorted(blocks, is_before)) std::ranges::stable_sort(blocks, is_before);
    }
  }

  std::span<Sighting> of(size_t stack) {
    return std::span(all_).subspan(starts_[stack], starts_[stack + 1] - starts_[stack]);
  }

 private:
  std::vector<size_t> starts_;
  std::vector<Sighting> all_;
};

void carry_over(std::span<const Sighting> before, std::span<Sighting> now, uint16_t snapshot, History& history) {
  const int64_t freed_before = history.freed_survivors();
  auto old = before.begin();
  const auto count_as_freed = [&] { ++history.freed_by_age[snapshot - size_t{old++->since}]; };
  for (Sighting& block : now) {
    while (old != before.end() && old->identity() < block.identity()) count_as_freed();
    block.since = snapshot;
    if (old != before.end() && old->identity() == block.identity()) block.since = old++->since;
  }
  while (old != before.end()) count_as_freed();
  if (snapshot < 2) return;
  history.least_freed_survivors = std::min(history.least_freed_survivors, history.freed_survivors() - freed_before);
}

std::vector<SizeCount> usual_sizes(std::span<const Sighting> blocks) {
  std::unordered_map<uint64_t, int64_t> counts;
  for (const Sighting& block : blocks) ++counts[block.size];
  std::vector<SizeCount> sizes;
  sizes.reserve(counts.size());
  for (const auto& [size, count] : counts) sizes.push_back({size, count});
  std::vector<SizeCount> usual(std::min(kUsualSizes, sizes.size()));
  std::partial_sort_copy(
      sizes.begin(), sizes.end(), usual.begin(), usual.end(),
      [](const SizeCount& a, const SizeCount& b) { return std::tie(a.blocks, a.size) > std::tie(b.blocks, b.size); });
  return usual;
}

std::vector<Finding> totals_by_stack(std::span<const Snapshot* const> snapshots, const StackMatching& matching) {
  if (matching.count > kMaxSeriesCells / snapshots.size()) {
    throw Error(ErrorCode::kTooLarge,
                fmt::format("{} snapshots of {} stacks are too many to judge.", snapshots.size(), matching.count),
                "Choose fewer snapshots. Five to ten are enough.");
  }
  std::vector<Finding> findings(matching.count, {.history = {.series = std::vector<Usage>(snapshots.size())}});
  for (size_t index = 0; index < snapshots.size(); ++index) {
    const std::vector<Usage>& usage = snapshots[index]->usage;
    for (StackIndex stack = 0; stack < usage.size(); ++stack) {
      if (usage[stack] == Usage()) continue;
      Finding& finding = findings[matching.common[index][stack]];
      finding.origin = index;
      finding.stack = stack;
      finding.history.series[index] += usage[stack];
    }
  }
  return findings;
}

void follow_blocks(std::vector<Finding>& findings, const StackMatching& matching, const BlockLoader& load,
                   const Progress& progress) {
  const size_t count = matching.common.size();
  for (Finding& finding : findings) {
    finding.history.survivors.resize(count);
    finding.history.freed_by_age.resize(count);
  }
  Sightings before(findings.size());
  for (size_t index = 0; index < count; ++index) {
    Sightings now(findings.size(), load(index), matching.common[index]);
    for (size_t stack = 0; stack < findings.size(); ++stack) {
      progress.check();
      Finding& finding = findings[stack];
      carry_over(before.of(stack), now.of(stack), static_cast<uint16_t>(index), finding.history);
      if (index == finding.origin) finding.usual_sizes = usual_sizes(now.of(stack));
    }
    before = std::move(now);
  }
  for (size_t stack = 0; stack < findings.size(); ++stack) {
    for (const Sighting& block : before.of(stack)) {
      findings[stack].history.survivors[block.since] += {1, static_cast<int64_t>(block.size)};
    }
  }
}

bool is_graver(const Finding& a, const Finding& b) {
  const auto rank = [](const Finding& finding) {
    const std::vector<Usage>& series = finding.history.series;
    return std::tuple(finding.judgement.verdict, -finding.judgement.leaked_bytes,
                      series.front().bytes - series.back().bytes, -series.back().bytes);
  };
  return rank(a) < rank(b);
}

}  // namespace

Findings judge_series(std::span<const Snapshot* const> snapshots, const BlockLoader& load, const Progress& progress) {
  StackMatching matching = match_stacks(snapshots);
  std::vector<Finding> findings = totals_by_stack(snapshots, matching);
  if (load) follow_blocks(findings, matching, load, progress);
  std::erase_if(findings, [](const Finding& finding) { return finding.history.series[finding.origin] == Usage(); });
  for (Finding& finding : findings) finding.judgement = judge(finding.history);
  std::ranges::stable_sort(findings, is_graver);
  return {std::move(findings), std::move(matching.warnings)};
}

}  // namespace etwlens::heap
