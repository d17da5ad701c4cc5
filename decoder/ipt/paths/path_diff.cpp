#include "decoder/ipt/paths/path_diff.h"

#include <algorithm>
#include <map>

#include "decoder/base/hash.h"

namespace etwlens::ipt {
namespace {

constexpr size_t kMaxAlignedFrames = 256;
constexpr uint64_t kLeftOut = 0;  // as a context

// The same for one place in one build, wherever a process loaded it.
uint64_t place_of(const ComparedPath& path, uint64_t address) {
  const CodeOwner& owner = path.owners->of(address);
  return fingerprint(owner.build, address - owner.base);
}

// An open call, with what can tell its function. Without symbols, one that began before the path has only its call.
struct OpenFrame {
  uint32_t node = 0;
  std::optional<uint64_t> entry;
  std::optional<uint64_t> call;

  bool matches(const OpenFrame& other) const { return (entry && entry == other.entry) || (call && call == other.call); }
};

std::vector<OpenFrame> open_frames(const ComparedPath& path) {
  std::vector<OpenFrame> frames;
  for (const uint32_t index : open_calls(path.tree)) {
    const CallNode& node = path.tree[index];
    if (node.via == Via::kSystemCall) frames.clear();
    if (node.via == Via::kCall && !frames.empty()) frames.back().call = place_of(path, node.return_to);
    const uint64_t entry = node.has_entry() ? node.target : path.owners->of(node.target).function;
    frames.push_back({index, entry != 0 ? std::optional(place_of(path, entry)) : std::nullopt, {}});
  }
  frames.resize(std::min(frames.size(), kMaxAlignedFrames));
  return frames;
}

bool starts_in_gap(const CallTree& tree, uint32_t node) {
  return !tree[node].has_entry() && node > 0 && tree[node - 1].via == Via::kGap;
}

bool is_passing_interrupt(const CallNode& node) {
  return (node.via == Via::kInterrupt && node.ending != Ending::kOpen) || node.ending == Ending::kFarReturned;
}

// For each node, a fingerprint of its callers up to `top`. They are told by their return addresses, and tail jumps do
// not count, because that is all that a path knows of calls made before it began.
std::vector<uint64_t> contexts_of(const ComparedPath& path, std::optional<uint32_t> top) {
  constexpr uint64_t kOutermost = 1;
  std::vector<uint64_t> contexts(path.tree.size(), kLeftOut);
  for (uint32_t index = 0; index < path.tree.size(); ++index) {
    const CallNode& node = path.tree[index];
    const uint64_t outside = top ? kLeftOut : kOutermost;
    const uint64_t callers = node.parent == CallNode::kNoParent ? outside : contexts[node.parent];
    if (index == top) {
      contexts[index] = kOutermost;
    } else if (callers == kLeftOut || is_passing_interrupt(node)) {
      continue;
    } else if (!top || node.via == Via::kJump) {
      contexts[index] = callers;
    } else if (node.via == Via::kInterrupt) {
      contexts[index] = place_of(path, node.target);
    } else {
      contexts[index] = fingerprint(callers, place_of(path, node.return_to));
    }
  }
  return contexts;
}

// The decisions of one path, by branch and context.
class BranchHistory {
 public:
  struct Step {
    Decision decision;
    uint64_t way = 0;  // the target's place
    uint32_t node = 0;
    bool is_repeat = false;        // its call has run this branch before
    bool leads_to_repeat = false;  // the next branch of its call is a repeat
  };
  using Steps = std::vector<Step>;

  BranchHistory(const ComparedPath& path, std::optional<uint32_t> top) {
    const std::vector<uint64_t> contexts = contexts_of(path, top);
    std::vector<std::pair<Steps*, size_t>> latest(path.tree.size());  // by node
    uint32_t entered = 0;
    uint32_t node = CallNode::kNoParent;
    for (const Decision& decision : path.decisions) {
      while (entered < path.tree.size() && path.tree[entered].first <= decision.index) node = entered++;
      while (node != CallNode::kNoParent && path.tree[node].end() <= decision.index) node = path.tree[node].parent;
      if (node == CallNode::kNoParent || contexts[node] == kLeftOut) continue;
      Steps& steps = branches_[fingerprint(contexts[node], place_of(path, decision.from))];
      const bool is_repeat = !steps.empty() && steps.back().node == node;
      if (const auto& [before, at] = latest[node]; before != nullptr) (*before)[at].leads_to_repeat = is_repeat;
      latest[node] = {&steps, steps.size()};
      steps.push_back({decision, place_of(path, decision.to), node, is_repeat});
    }
  }

  const std::unordered_map<uint64_t, Steps>& branches() const { return branches_; }

 private:
  std::unordered_map<uint64_t, Steps> branches_;
};

using BranchSteps = std::span<const BranchHistory::Step>;
using WaysByPlace = std::map<uint64_t, Way>;

WaysByPlace ways_of(BranchSteps steps) {
  WaysByPlace ways;
  for (const BranchHistory::Step& step : steps) ++ways.try_emplace(step.way, Way{step.decision.to}).first->second.count;
  return ways;
}

// From the first step that goes none of the other path's ways.
BranchSteps from_first_new(BranchSteps steps, const WaysByPlace& other) {
  return {std::ranges::find_if(steps, [&](const auto& step) { return !other.contains(step.way); }), steps.end()};
}

// Whether the branch is a loop's test, which the other path failed at once. This one then passes it from the start of
// its call, comes round again, and leaves as the other did or from within the loop.
bool only_goes_round(BranchSteps from_new, BranchSteps other) {
  if (from_new.front().is_repeat || std::ranges::any_of(other, &BranchHistory::Step::is_repeat)) return false;
  size_t rounds = 1;
  for (; rounds < from_new.size() && from_new[rounds].is_repeat; ++rounds) {
    if (from_new[rounds - 1].way != from_new.front().way) return false;
  }
  return rounds > 1 || from_new.front().leads_to_repeat;
}

BranchUse use_of(const BranchHistory::Step& step, const WaysByPlace& ways) {
  BranchUse use{step.decision, step.node, {}};
  use.ways.reserve(ways.size());
  for (const auto& [place, way] : ways) use.ways.push_back(way);
  std::ranges::sort(use.ways, {}, &Way::to);
  return use;
}

std::optional<Difference> compare_branch(BranchSteps good, BranchSteps bad) {
  const WaysByPlace good_ways = ways_of(good);
  const WaysByPlace bad_ways = ways_of(bad);
  const BranchSteps only_good = from_first_new(good, bad_ways);
  const BranchSteps only_bad = from_first_new(bad, good_ways);
  if (only_good.empty() && only_bad.empty()) return std::nullopt;
  const bool parts = !only_bad.empty();
  DifferenceKind kind = parts ? DifferenceKind::kParting : DifferenceKind::kOmission;
  if (parts ? only_goes_round(only_bad, good) : only_goes_round(only_good, bad)) kind = DifferenceKind::kLoop;
  return Difference{kind, use_of((only_good.empty() ? good : only_good).front(), good_ways),
                    use_of((parts ? only_bad : bad).front(), bad_ways)};
}

}  // namespace

void ComparedPathBuilder::on_transfer(const Transfer& transfer) {
  CallTreeBuilder::on_transfer(transfer);
  if (is_decision(transfer.branch) && is_in_window(transfer.index)) {
    path_.decisions.push_back({transfer.index - 1, transfer.from, transfer.to});
  }
}

ComparedPath ComparedPathBuilder::take() && {
  ComparedPath path = std::move(path_);
  path.tree = std::move(*this).finish();
  return path;
}

std::optional<Alignment> align_at_end(const ComparedPath& good, const ComparedPath& bad) {
  const std::vector<OpenFrame> bad_frames = open_frames(bad);
  for (const OpenFrame& frame : open_frames(good)) {
    const auto match = std::ranges::find_if(bad_frames, [&](const OpenFrame& other) { return frame.matches(other); });
    if (match == bad_frames.end()) continue;
    if (starts_in_gap(good.tree, frame.node) || starts_in_gap(bad.tree, match->node)) break;
    return Alignment{frame.node, match->node};
  }
  return std::nullopt;
}

std::string_view difference_name(DifferenceKind kind) {
  constexpr std::array<std::string_view, 3> kNames = {"parting", "omission", "loop"};
  return kNames.at(static_cast<size_t>(kind));
}

PathDiff compare_paths(const ComparedPath& good, const ComparedPath& bad, std::optional<Alignment> alignment) {
  const BranchHistory good_history(good, alignment ? std::optional(alignment->good) : std::nullopt);
  const BranchHistory bad_history(bad, alignment ? std::optional(alignment->bad) : std::nullopt);
  PathDiff diff;
  for (const auto& [branch, bad_steps] : bad_history.branches()) {
    const auto shared = good_history.branches().find(branch);
    if (shared == good_history.branches().end()) continue;
    ++diff.shared_branches;
    if (std::optional<Difference> difference = compare_branch(shared->second, bad_steps)) {
      diff.differences.push_back(std::move(*difference));
    }
  }
  std::ranges::sort(diff.differences, {},
                    [](const Difference& each) { return std::pair(each.kind, each.bad.decision.index); });
  return diff;
}

}  // namespace etwlens::ipt
