#pragma once

#include <vector>

#include "decoder/base/progress.h"
#include "decoder/cpu/profile.h"

namespace etwlens::cpu {

struct TreeNode {
  Label label = kNoLabel;
  uint32_t parent = 0;  // its position among the nodes
  uint32_t depth = 0;
  Weight self;
  Weight total;  // with the children that were left out
};

struct CallTree {
  // The first is the root, which has no label and holds everything. A node comes before its children, and they come
  // the heaviest first, each with all that is below it.
  std::vector<TreeNode> nodes;
  bool truncated = false;
};

// The `max_nodes` heaviest nodes of the tree that grows from the outermost frames. The others are never built, so the
// memory does not depend on how varied the stacks are.
CallTree call_tree(const Profile& profile, size_t max_nodes, const Progress& progress);

}  // namespace etwlens::cpu
