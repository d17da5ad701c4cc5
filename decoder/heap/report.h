#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "decoder/heap/diff.h"
#include "decoder/heap/series.h"

namespace etwlens::heap {

constexpr size_t kMaxSuppressions = 1000;

enum class RowKind : uint8_t { kStack, kStackless, kUnknown, kSuppressed };

// As the API spells it.
std::string_view name_of(RowKind kind);
// What stands in place of frames: "[no stack]".
std::string placeholder_of(RowKind kind);

struct Row {
  Usage growth() const { return series.back() - series.front(); }
  int64_t leaked_bytes() const { return finding != nullptr ? finding->judgement.leaked_bytes : 0; }

  RowKind kind = RowKind::kStack;
  std::vector<Usage> series;
  size_t origin = 0;                 // the snapshot that names its frames
  StackIndex stack = kNoStack;       // its index there
  const Finding* finding = nullptr;  // none in a diff, and for what is suppressed
};

// A diff or a judged series as it is shown. Its rows add up to the growth of the totals. It borrows from its source.
struct Report {
  std::vector<Frame> frames_of(const Row& row) const { return snapshots[row.origin]->frames(row.stack, namer); }
  Usage growth() const { return snapshots.back()->total() - snapshots.front()->total(); }
  std::optional<int64_t> committed_growth() const;
  int64_t leaked_bytes() const;

  std::vector<const Snapshot*> snapshots;
  std::vector<Row> rows;
  std::vector<std::string> warnings;
  FrameNamer namer;  // without one, frames have only the names that their source gave
};

Report report_of(const Snapshot& base, const Snapshot& target, std::span<const DiffRow> rows,
                 std::vector<std::string> warnings);
Report report_of(std::vector<const Snapshot*> snapshots, const Findings& findings);

// Throws if there are too many, or one is empty.
void check_suppressions(std::span<const std::string> patterns);
// Merges the stacks with a frame that a pattern matches() into one last row.
void suppress(Report& report, std::span<const std::string> patterns, const Progress& progress);

}  // namespace etwlens::heap
