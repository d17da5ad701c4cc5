#include "decoder/ipt/paths/call_rows.h"

#include <fmt/core.h>

#include "decoder/base/hash.h"

namespace etwlens::ipt {
namespace {

constexpr size_t kLongestCycle = 8;

// Equal for subtrees of the same calls with the same lengths, which keeps a call that failed apart from those that did
// not. A node that did not return is like no other.
std::vector<uint64_t> subtree_shapes(const CallTree& tree) {
  std::vector<uint64_t> shapes(tree.size());
  for (size_t index = tree.size(); index-- > 0;) {
    const CallNode& node = tree[index];
    uint64_t& shape = shapes[index];
    shape = fingerprint(fingerprint(fingerprint(shape, node.target), node.site), static_cast<uint64_t>(node.via));
    shape = fingerprint(shape, node.own_instructions);
    if (node.ending != Ending::kReturned) shape = fingerprint(shape, index);
    if (node.parent != CallNode::kNoParent) shapes[node.parent] = fingerprint(shapes[node.parent], shape);
  }
  return shapes;
}

struct Repetition {
  size_t cycle = 1;
  size_t rounds = 1;
};

// The one that covers most of the first siblings.
Repetition longest_repetition(std::span<const uint32_t> siblings, const std::vector<uint64_t>& shapes) {
  Repetition best;
  for (size_t cycle = 1; cycle <= kLongestCycle && !shapes.empty(); ++cycle) {
    size_t end = cycle;
    while (end < siblings.size() && shapes[siblings[end]] == shapes[siblings[end - cycle]]) ++end;
    const size_t rounds = end / cycle;
    if (rounds > 1 && rounds * cycle > best.rounds * best.cycle) best = {cycle, rounds};
  }
  return best;
}

// For the outermost nodes in [first, end). Without shapes, nothing repeats.
std::vector<CallRow> sibling_rows(const CallTree& tree, size_t first, size_t end, const std::vector<uint64_t>& shapes) {
  std::vector<uint32_t> siblings;
  for (size_t index = first; index < end; index += tree[index].descendants + 1) {
    siblings.push_back(static_cast<uint32_t>(index));
  }
  std::vector<CallRow> rows;
  for (std::span<const uint32_t> left = siblings; !left.empty();) {
    const auto [cycle, rounds] = longest_repetition(left, shapes);
    for (const uint32_t node : left.first(cycle))
      rows.push_back({node, static_cast<uint32_t>(rounds), static_cast<uint32_t>(cycle)});
    left = left.subspan(cycle * rounds);
  }
  return rows;
}

}  // namespace

const CallNode& call_node(const CallTree& tree, uint32_t node) {
  if (node < tree.size()) return tree[node];
  throw Error(ErrorCode::kNotFound, fmt::format("The call tree has {} nodes, and no node {}.", tree.size(), node),
              "Take a node's id from the view calls, with the same code and the same part of the path.");
}

std::vector<CallRow> call_rows(const CallTree& tree, const Folding& folding) {
  const int32_t top = folding.node ? call_node(tree, *folding.node).depth : 0;
  const std::vector<uint64_t> shapes = folding.repeats ? subtree_shapes(tree) : std::vector<uint64_t>();
  std::vector<CallRow> due;  // the next row is last
  const auto queue = [&](size_t first, size_t end) {
    const std::vector<CallRow> siblings = sibling_rows(tree, first, end, shapes);
    due.insert(due.end(), siblings.rbegin(), siblings.rend());
  };
  queue(folding.node.value_or(0), folding.node ? *folding.node + 1 : tree.size());

  std::vector<CallRow> rows;
  while (!due.empty()) {
    CallRow& row = rows.emplace_back(due.back());
    due.pop_back();
    const CallNode& node = tree[row.node];
    if (node.descendants == 0) continue;
    row.is_cut = folding.depth && static_cast<uint32_t>(node.depth - top) >= *folding.depth;
    if (!row.is_cut) queue(size_t{row.node} + 1, size_t{row.node} + 1 + node.descendants);
  }
  return rows;
}

}  // namespace etwlens::ipt
