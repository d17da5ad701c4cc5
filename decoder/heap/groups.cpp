#include "decoder/heap/groups.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "decoder/heap/blame.h"

namespace etwlens::heap {
namespace {

// The names of the groups that hold the row, outermost first.
std::vector<std::string> path_of(const Report& report, const Row& row, Grouping grouping) {
  if (row.kind != RowKind::kStack) return {placeholder_of(row.kind)};
  const std::vector<Frame> frames = report.frames_of(row);
  if (grouping == Grouping::kTree) {
    std::vector<std::string> path(frames.size());
    std::transform(frames.rbegin(), frames.rend(), path.begin(), function_label);
    return path;
  }
  const Frame& headline = frames[headline_of(frames)];
  if (grouping == Grouping::kFunction) return {function_label(headline)};
  return {headline.module.empty() ? "[no module]" : headline.module};
}

class Tree {
 public:
  void add(const Row& row, std::vector<std::string> path) {
    size_t parent = 0;
    for (size_t depth = 0; depth < path.size(); ++depth) {
      const auto [known, is_new] = by_name_.try_emplace({parent, row.kind, path[depth]}, nodes_.size());
      if (is_new) add_child(parent, {.kind = row.kind, .name = std::move(path[depth]), .depth = depth});
      parent = known->second;
      nodes_[parent].group.add(row);
    }
  }

  std::vector<Group> flatten() && {
    const auto rank = [this](size_t index) {
      const Group& group = nodes_[index].group;
      return std::tuple(group.kind == RowKind::kSuppressed, group.verdict, -group.leaked_bytes, -group.growth().bytes);
    };
    std::vector<Group> groups;
    for (std::vector<size_t> pending = {0}; !pending.empty();) {
      Node& node = nodes_[pending.back()];
      if (pending.back() != 0) groups.push_back(std::move(node.group));
      pending.pop_back();
      std::ranges::stable_sort(node.children, {}, rank);
      pending.insert(pending.end(), node.children.rbegin(), node.children.rend());
    }
    return groups;
  }

 private:
  struct Node {
    Group group;
    std::vector<size_t> children;
  };

  void add_child(size_t parent, Group group) {
    if (nodes_.size() > kMaxGroups) {
      throw Error(ErrorCode::kTooLarge, fmt::format("There are more than {} groups.", kMaxGroups),
                  "Group by module, or suppress the stacks that are of no interest.");
    }
    nodes_[parent].children.push_back(nodes_.size());
    nodes_.push_back({std::move(group)});
  }

  std::vector<Node> nodes_ = std::vector<Node>(1);  // the first is the root
  std::map<std::tuple<size_t, RowKind, std::string>, size_t> by_name_;
};

}  // namespace

std::optional<Grouping> grouping_named(std::string_view name) {
  if (name == "function") return Grouping::kFunction;
  if (name == "module") return Grouping::kModule;
  return name == "tree" ? std::optional(Grouping::kTree) : std::nullopt;
}

void Group::add(const Row& row) {
  ++stacks;
  base += row.series.front();
  target += row.series.back();
  leaked_bytes += row.leaked_bytes();
  if (row.finding == nullptr) return;
  const Verdict its = row.finding->judgement.verdict;
  verdict = std::min(its, verdict.value_or(its));
}

std::vector<Group> group_rows(const Report& report, Grouping grouping, const Progress& progress) {
  Tree tree;
  for (const Row& row : report.rows) {
    progress.check();
    tree.add(row, path_of(report, row, grouping));
  }
  return std::move(tree).flatten();
}

Group group_of(const Report& report, const Row& row) {
  const std::vector<Frame> frames = report.frames_of(row);
  Group group{row.kind, frames.empty() ? placeholder_of(row.kind) : frame_label(frames[headline_of(frames)])};
  group.add(row);
  return group;
}

}  // namespace etwlens::heap
