#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/ipt/paths/path_diff.h"
#include "storage/queries/ipt/input.h"

namespace etwlens::storage {

// Of a longer path, only the end is compared. It holds no more calls than a tree may.
constexpr uint64_t kMaxComparedIptInstructions = 2'000'000;

struct IptDiff {
  ipt::CallTree good;
  ipt::CallTree bad;
  std::optional<ipt::Alignment> alignment;
  ipt::PathDiff paths;
  std::string method;   // how the paths were aligned, as a sentence
  std::string verdict;  // likewise, where they part
  std::vector<std::string> warnings;

  // Null if the paths differ in nothing but loops.
  const ipt::Difference* first() const;
};

// With `within`, MODULE or MODULE!FUNCTION, the last call of that code in each path is compared.
IptDiff ipt_diff(const IptInput& good, const IptInput& bad, const std::optional<std::string>& within,
                 Progress& progress);

}  // namespace etwlens::storage
