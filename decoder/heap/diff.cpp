#include "decoder/heap/diff.h"

#include <algorithm>
#include <array>
#include <utility>

#include "decoder/heap/stack_matching.h"

namespace etwlens::heap {
namespace {

void add_side(std::vector<DiffRow>& rows, Usage DiffRow::*side, const Snapshot& snapshot,
              const std::vector<StackIndex>& common) {
  for (StackIndex stack = 0; stack < snapshot.usage.size(); ++stack) {
    if (snapshot.usage[stack].blocks == 0) continue;
    DiffRow& row = rows[common[stack]];
    row.stack = stack;
    row.*side += snapshot.usage[stack];
  }
}

}  // namespace

Diff diff(const Snapshot& base, const Snapshot& target) {
  StackMatching matching = match_stacks(std::array{&base, &target});
  std::vector<DiffRow> rows(matching.count);
  add_side(rows, &DiffRow::base, base, matching.common[0]);
  add_side(rows, &DiffRow::target, target, matching.common[1]);
  std::erase_if(rows, [](const DiffRow& row) { return row.base == row.target; });
  const auto growth = [](const DiffRow& row) { return std::pair(row.delta().bytes, row.delta().blocks); };
  std::stable_sort(rows.begin(), rows.end(),
                   [&growth](const DiffRow& a, const DiffRow& b) { return growth(a) > growth(b); });
  return {std::move(rows), std::move(matching.warnings)};
}

}  // namespace etwlens::heap
