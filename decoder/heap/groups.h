#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/heap/report.h"

namespace etwlens::heap {

// Far above the call paths of 200,000 stacks.
constexpr size_t kMaxGroups = 2U << 20;

enum class Grouping : uint8_t {
  kFunction,  // of the headline frame
  kModule,    // likewise
  kTree,      // of calls, from the outermost frame in
};

// Nothing for any other name than "function", "module" and "tree".
std::optional<Grouping> grouping_named(std::string_view name);

struct Group {
  void add(const Row& row);
  Usage growth() const { return target - base; }

  RowKind kind = RowKind::kStack;
  std::string name;
  size_t depth = 0;
  size_t stacks = 0;
  Usage base;                      // in the first snapshot
  Usage target;                    // in the last
  std::optional<Verdict> verdict;  // the gravest of its stacks'
  int64_t leaked_bytes = 0;
};

// Gravest first, and in a tree each node before its children. Those of depth 0 add up to the report's totals.
std::vector<Group> group_rows(const Report& report, Grouping grouping, const Progress& progress);

// A row as a group of its own, named by its headline frame.
Group group_of(const Report& report, const Row& row);

}  // namespace etwlens::heap
