#pragma once

#include <optional>
#include <vector>

#include "decoder/ipt/paths/call_tree.h"

// Where a bad path parts from a good one.
//
// Two rings start at different points, and differ in interrupts and loop counts, so they are not compared step by step.
// One call is chosen in each. For each branch that both ran in it under the same callers, the ways that it went are
// compared as sets. Interrupts that returned are left out.
namespace etwlens::ipt {

struct Decision {
  uint64_t index = 0;  // of the branch, in the path
  uint64_t from = 0;
  uint64_t to = 0;
};

struct ComparedPath {
  CallTree tree;
  std::vector<Decision> decisions;
  CodeOwners* owners = nullptr;
};

class ComparedPathBuilder final : public CallTreeBuilder {
 public:
  ComparedPathBuilder(CodeOwners& owners, Window window) : CallTreeBuilder(owners, window), path_{.owners = &owners} {}

  ComparedPath take() &&;

 private:
  void on_transfer(const Transfer& transfer) override;

  ComparedPath path_;
};

// A node of each tree.
struct Alignment {
  uint32_t good = 0;
  uint32_t bad = 0;
};

// The outermost function that is open at both ends, within the last system call if there is one. Nothing if there is no
// such function, or if a gap hides its start.
std::optional<Alignment> align_at_end(const ComparedPath& good, const ComparedPath& bad);

// The most telling first.
enum class DifferenceKind : uint8_t {
  kParting,   // the bad path went a way that the good one never did
  kOmission,  // it went only the good one's ways, but not all of them
  kLoop,      // one path went round a loop that the other left at once
};

std::string_view difference_name(DifferenceKind kind);

struct Way {
  uint64_t to = 0;
  uint64_t count = 0;
};

// One path's part in a difference.
struct BranchUse {
  Decision decision;  // the first that the other path never made, or else the first
  uint32_t node = 0;
  std::vector<Way> ways;
};

struct Difference {
  DifferenceKind kind{};
  BranchUse good;
  BranchUse bad;
};

struct PathDiff {
  uint64_t shared_branches = 0;
  std::vector<Difference> differences;  // by kind, then in the bad path's order
};

// Without an alignment, it compares the whole paths and pays no heed to callers.
PathDiff compare_paths(const ComparedPath& good, const ComparedPath& bad, std::optional<Alignment> alignment);

}  // namespace etwlens::ipt
