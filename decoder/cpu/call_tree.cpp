#include "decoder/cpu/call_tree.h"

#include <algorithm>
#include <queue>
#include <tuple>

namespace etwlens::cpu {
namespace {

// A node that may join the tree, and the stacks that run through it.
struct Branch {
  TreeNode node;
  uint32_t first_stack = 0;
  uint32_t stack_count = 0;

  // What only the baseline has must be able to show too.
  auto rank() const { return std::tuple(node.total.amount + node.total.baseline, ~node.depth, ~first_stack); }
  friend bool operator<(const Branch& left, const Branch& right) { return left.rank() < right.rank(); }
};

class TreeGrower {
 public:
  explicit TreeGrower(const Profile& profile)
      : profile_(profile),
        stacks_(profile.stacks),
        sorted_(stacks_.size()),
        child_of_label_(profile.label_count, kNoChild) {
    candidates_.push({.node = {.total = profile.total()}, .stack_count = static_cast<uint32_t>(stacks_.size())});
  }

  bool can_grow() const { return !candidates_.empty(); }
  const std::vector<TreeNode>& nodes() const { return nodes_; }

  void add_heaviest() {
    const Branch branch = candidates_.top();
    candidates_.pop();
    find_children(branch);
    group_by_child(branch);
    nodes_.push_back(branch.node);
    nodes_.back().self = children_.front().node.total;
    for (const Branch& child : std::span(children_).subspan(1)) {
      child_of_label_[child.node.label] = kNoChild;
      candidates_.push(child);
    }
  }

 private:
  static constexpr uint32_t kNoChild = 0;

  std::span<WeightedStack> stacks_of(const Branch& branch) {
    return std::span(stacks_).subspan(branch.first_stack, branch.stack_count);
  }

  void find_children(const Branch& branch) {
    const uint32_t depth = branch.node.depth;
    // A loop of its own, so that the reads, which mostly miss the processor's cache, overlap.
    child_of_stack_.clear();
    for (const WeightedStack& stack : stacks_of(branch)) {
      child_of_stack_.push_back(depth < stack.size ? profile_.labels[stack.first + stack.size - 1 - depth] : kNoLabel);
    }
    children_.assign(1, {});
    for (size_t index = 0; index < child_of_stack_.size(); ++index) {
      const Label label = child_of_stack_[index];
      if (label != kNoLabel && child_of_label_[label] == kNoChild) {
        child_of_label_[label] = static_cast<uint32_t>(children_.size());
        children_.push_back({{.label = label, .parent = static_cast<uint32_t>(nodes_.size()), .depth = depth + 1}});
      }
      Branch& child = children_[child_of_stack_[index] = label != kNoLabel ? child_of_label_[label] : kNoChild];
      child.node.total += stacks_[branch.first_stack + index].weight;
      ++child.stack_count;
    }
  }

  // One round of a counting sort.
  void group_by_child(const Branch& branch) {
    uint32_t end = branch.first_stack;
    if (children_.back().stack_count == branch.stack_count) {
      children_.back().first_stack = end;
      return;
    }
    for (Branch& child : children_) child.first_stack = end += child.stack_count;
    const std::span<WeightedStack> stacks = stacks_of(branch);
    for (size_t index = stacks.size(); index-- > 0;) {
      sorted_[--children_[child_of_stack_[index]].first_stack] = stacks[index];
    }
    std::copy_n(sorted_.begin() + branch.first_stack, stacks.size(), stacks.begin());
  }

  const Profile& profile_;
  std::vector<WeightedStack> stacks_;  // those of a branch lie side by side
  std::vector<WeightedStack> sorted_;
  std::vector<uint32_t> child_of_label_;
  std::vector<uint32_t> child_of_stack_;
  std::vector<Branch> children_;  // the first holds the stacks that end in the node
  std::priority_queue<Branch> candidates_;
  std::vector<TreeNode> nodes_;
};

// In `nodes` a parent comes before its children, and siblings are in order.
std::vector<TreeNode> depth_first(const std::vector<TreeNode>& nodes) {
  std::vector<uint32_t> sizes(nodes.size(), 1);
  for (size_t index = nodes.size(); index-- > 1;) sizes[nodes[index].parent] += sizes[index];

  std::vector<TreeNode> ordered = nodes;
  std::vector<uint32_t> positions(nodes.size());
  std::vector<uint32_t> placed(nodes.size(), 1);  // how much of each node's subtree
  for (size_t index = 1; index < nodes.size(); ++index) {
    const uint32_t parent = nodes[index].parent;
    positions[index] = positions[parent] + placed[parent];
    placed[parent] += sizes[index];
    ordered[positions[index]] = nodes[index];
    ordered[positions[index]].parent = positions[parent];
  }
  return ordered;
}

}  // namespace

CallTree call_tree(const Profile& profile, size_t max_nodes, const Progress& progress) {
  TreeGrower grower(profile);
  while (grower.can_grow() && grower.nodes().size() < max_nodes) {
    progress.check();
    grower.add_heaviest();
  }
  return {depth_first(grower.nodes()), grower.can_grow()};
}

}  // namespace etwlens::cpu
