#pragma once

#include <optional>
#include <vector>

#include "decoder/ipt/paths/call_tree.h"

// A call tree folded for a reader.
namespace etwlens::ipt {

struct Folding {
  std::optional<uint32_t> node;   // only this one and its descendants
  std::optional<uint32_t> depth;  // the most levels below that node, or below the roots
  bool repeats = false;           // calls in a row that are alike inside become one row
};

struct CallRow {
  uint32_t node = 0;
  uint32_t repeats = 1;
  uint32_t cycle = 1;   // how many siblings take turns, as the calls in one loop do
  bool is_cut = false;  // its descendants are left out
};

// Both throw kNotFound for a node that the tree does not have.
const CallNode& call_node(const CallTree& tree, uint32_t node);
std::vector<CallRow> call_rows(const CallTree& tree, const Folding& folding);

}  // namespace etwlens::ipt
