#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "storage/queries/ipt/batches.h"

namespace etwlens::storage {

// For each worker, at about 150 bytes each.
constexpr size_t kMaxIptTotals = size_t{1} << 19;

struct IptTotalsOptions {
  bool by_branch = false;
  std::optional<std::string> within;  // MODULE or MODULE!FUNCTION
  bool rarest_first = false;
};

// An address where one process had it. Others may have had the same code elsewhere.
struct IptPlace {
  std::shared_ptr<const ipt::Module> module;
  uint64_t address = 0;

  Frame frame(Symbolizer& symbols) const;
};

// Of a function, of the code in a module that has no names, or of one way of a branch.
struct IptTotal {
  IptPlace place;
  std::optional<IptPlace> to;  // for a branch
  uint64_t runs = 0;           // of the branch that way, or of the function's first instruction
  uint64_t instructions = 0;   // in the function itself
  uint64_t events = 0;
  EventPosition first_event;
};

struct IptTotals {
  std::vector<IptTotal> rows;
  IptEffort effort;
};

IptTotals ipt_totals(IptSource& source, IptEventScan& scan, const IptTotalsOptions& options);

}  // namespace etwlens::storage
