#include "decoder/ipt/paths/call_tree.h"

#include <algorithm>

#include <fmt/core.h>

namespace etwlens::ipt {
namespace {

// The most frames that one return, such as an exception's, is taken to leave.
constexpr size_t kMaxUnwoundFrames = 128;
// A longer chain of tail jumps, as in a threaded interpreter, goes on at one depth.
constexpr size_t kMaxChainedJumps = 16;

void link_nodes(CallTree& tree) {
  std::vector<uint32_t> ancestors;
  for (uint32_t index = 0; index < tree.size(); ++index) {
    CallNode& node = tree[index];
    ancestors.resize(static_cast<size_t>(node.depth));
    if (!ancestors.empty()) node.parent = ancestors.back();
    ancestors.push_back(index);
    node.own_instructions = node.instructions;
  }
  for (auto node = tree.rbegin(); node != tree.rend(); ++node) {
    if (node->parent == CallNode::kNoParent) continue;
    tree[node->parent].descendants += node->descendants + 1;
    tree[node->parent].own_instructions -= node->instructions;
  }
}

}  // namespace

const CodeOwner& CodeOwners::of(uint64_t address) {
  const auto known = known_.find(address);
  return known != known_.end() ? known->second : known_.emplace(address, find_(address)).first->second;
}

std::string_view via_name(Via via) {
  constexpr std::array<std::string_view, 8> kNames = {"call",   "jump",  "interrupt", "system_call",
                                                      "resume", "start", "return",    "gap"};
  return kNames.at(static_cast<size_t>(via));
}

std::string_view ending_name(Ending ending) {
  if (ending == Ending::kOpen) return "open";
  return ending == Ending::kUnknown ? "unknown" : "returned";
}

std::vector<uint32_t> open_calls(const CallTree& tree) {
  std::vector<uint32_t> open;
  for (uint32_t index = 0; index < tree.size(); ++index) {
    if (tree[index].ending == Ending::kOpen) open.push_back(index);
  }
  return open;
}

CallTree CallTreeBuilder::finish() && {
  close_all(advance_to(instructions()) ? instructions() : window_.first + window_.count, Ending::kOpen);
  link_nodes(tree_);
  return std::move(tree_);
}

void CallTreeBuilder::on_transfer(const Transfer& transfer) {
  if (!advance_to(transfer.index)) return;
  if (roots_.empty()) return open_root(Via::kStart, transfer);
  switch (transfer.branch) {
    case Branch::kCall:
    case Branch::kIndirectCall: return open(Via::kCall, transfer);
    case Branch::kFarCall: return open(Via::kSystemCall, transfer);
    case Branch::kReturn: return take_return(transfer);
    case Branch::kFarReturn: return take_far_return(transfer);
    default: return take_jump(transfer);
  }
}

void CallTreeBuilder::on_break(Entry entry, const Transfer& transfer) {
  if (!advance_to(transfer.index)) return;
  if (roots_.empty()) return open_root(entry == Entry::kResume ? Via::kResume : Via::kStart, transfer);
  if (entry == Entry::kInterrupt) return open(Via::kInterrupt, transfer);
  take_resume(transfer);
}

void CallTreeBuilder::on_lost(const Gap& gap) {
  const uint32_t ordinal = gaps_++;
  if (!advance_to(gap.instruction)) return;
  const Transfer into{.index = gap.instruction, .to = gap.address.value_or(0)};
  if (roots_.empty()) {
    open_root(Via::kGap, into);
    roots_.back().gap = ordinal;
  } else {
    open(Via::kGap, into);
    tree_.back().gap = ordinal;
  }
  close_all(gap.instruction, Ending::kUnknown);
}

// False outside the window.
bool CallTreeBuilder::advance_to(uint64_t index) {
  if (!is_in_window(index)) return false;
  now_ = time_left();
  return true;
}

void CallTreeBuilder::take_jump(const Transfer& transfer) {
  if (transfer.to == transfer.next) return;
  const CodeOwner& owner = owners_.of(transfer.to);
  const size_t base = depth_without_jumps();
  for (size_t depth = stack_.size() + 1; depth-- > base;) {
    if (owners_.of(at_depth(depth).target) == owner) return close_above(depth, transfer.index);
  }
  // Anything else is a jump to a part that the compiler split off, which public symbols give to some other function.
  if (transfer.to != owner.function && owner.base == owners_.of(transfer.from).base) return;
  close_above(std::min(stack_.size(), base + kMaxChainedJumps - 1), transfer.index);
  open(Via::kJump, transfer);
}

void CallTreeBuilder::take_return(const Transfer& transfer) {
  if (unwind_to(transfer)) return;
  const size_t depth = depth_without_jumps();
  if (depth == 0) return leave_root(transfer, Ending::kReturned);
  // The return address was replaced, as by a retpoline or a switch of stacks.
  const Via left = at_depth(depth).via;
  if (left == Via::kCall || left == Via::kResume) close_above(depth - 1, transfer.index);
  const size_t before = tree_.size();
  take_jump(transfer);
  if (tree_.size() == before && owners_.of(at_depth(stack_.size()).target) != owners_.of(transfer.to)) {
    close_above(depth_without_jumps(), transfer.index);
    open(Via::kJump, transfer);
  }
}

void CallTreeBuilder::take_far_return(const Transfer& transfer) {
  for (size_t depth = stack_.size(); depth > 0; --depth) {
    const CallNode& node = at_depth(depth);
    if (node.via != Via::kInterrupt && node.via != Via::kSystemCall) continue;
    const bool goes_back = node.return_to == transfer.to;
    close_above(depth - 1, transfer.index);
    if (!goes_back) take_jump(transfer);
    return;
  }
  leave_root(transfer, Ending::kFarReturned);
}

void CallTreeBuilder::take_resume(const Transfer& transfer) {
  if (transfer.to == transfer.next || unwind_to(transfer)) return;
  if (transfer.branch != Branch::kReturn && transfer.branch != Branch::kFarReturn) return open(Via::kResume, transfer);
  const size_t depth = depth_without_jumps();
  if (depth == 0 || transfer.branch == Branch::kFarReturn) {
    close_all(transfer.index, Ending::kReturned);
    return open_root(Via::kResume, transfer);
  }
  // Untraced code calls back a second time.
  const Transfer again{.index = transfer.index, .next = at_depth(depth).return_to, .to = transfer.to};
  close_above(depth - 1, transfer.index);
  open(Via::kResume, again);
}

// Closes the call that returns to the transfer's target, if there is one.
bool CallTreeBuilder::unwind_to(const Transfer& transfer) {
  const size_t lowest = stack_.size() - std::min(stack_.size(), kMaxUnwoundFrames);
  for (size_t depth = stack_.size(); depth > lowest; --depth) {
    const CallNode& node = at_depth(depth);
    if (node.via == Via::kInterrupt || node.via == Via::kSystemCall) break;
    if (node.return_to != transfer.to) continue;
    close_above(depth - 1, transfer.index);
    return true;
  }
  return false;
}

size_t CallTreeBuilder::depth_without_jumps() const {
  size_t depth = stack_.size();
  while (depth > 0 && at_depth(depth).via == Via::kJump) --depth;
  return depth;
}

void CallTreeBuilder::open(Via via, const Transfer& transfer) {
  check_size();
  const int32_t depth = at_depth(stack_.size()).depth + 1;
  stack_.push_back(static_cast<uint32_t>(tree_.size()));
  tree_.push_back({.target = transfer.to,
                   .site = transfer.from,
                   .return_to = via == Via::kJump ? 0 : transfer.next,
                   .first = transfer.index,
                   .began = time_entered(),
                   .depth = depth,
                   .via = via});
}

void CallTreeBuilder::close_above(size_t depth, uint64_t index, Ending ending) {
  for (; stack_.size() > depth; stack_.pop_back()) close(tree_[stack_.back()], index, ending);
}

// Until close_all(), depths count from the first root, so its callers' are negative.
void CallTreeBuilder::open_root(Via via, const Transfer& transfer) {
  check_size();
  roots_.push_back({.target = transfer.to,
                    .first = transfer.index,
                    .began = time_entered(),
                    .depth = -static_cast<int32_t>(roots_.size()),
                    .via = via});
}

void CallTreeBuilder::leave_root(const Transfer& transfer, Ending ending) {
  close_above(0, transfer.index);
  close(roots_.back(), transfer.index, ending);
  roots_.back().return_to = transfer.to;
  open_root(Via::kReturn, transfer);
  roots_.back().first = roots_.front().first;
  roots_.back().began = roots_.front().began;
}

void CallTreeBuilder::close_all(uint64_t index, Ending ending) {
  if (roots_.empty()) return;
  close_above(0, index, ending);
  close(roots_.back(), index, ending);
  const int32_t outermost = roots_.back().depth;
  const auto first =
      tree_.insert(tree_.begin() + static_cast<ptrdiff_t>(first_enclosed_), roots_.rbegin(), roots_.rend());
  std::for_each(first, tree_.end(), [outermost](CallNode& node) { node.depth -= outermost; });
  roots_.clear();
  first_enclosed_ = tree_.size();
}

void CallTreeBuilder::close(CallNode& node, uint64_t index, Ending ending) const {
  node.instructions = index - node.first;
  node.ended = now_;
  node.ending = ending;
}

void CallTreeBuilder::check_size() const {
  if (tree_.size() + roots_.size() < kMaxCallNodes) return;
  throw Error(ErrorCode::kTooLarge, fmt::format("A call tree may have at most {} nodes.", kMaxCallNodes),
              "Ask for a part of the path. With start=-1000000 (--start), that is its last million instructions.");
}

}  // namespace etwlens::ipt
