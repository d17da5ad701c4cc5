#include "decoder/heap/report.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/heap/blame.h"

namespace etwlens::heap {
namespace {

RowKind kind_of(StackIndex stack) {
  if (stack == kNoStack) return RowKind::kStackless;
  return stack == kUnknownStack ? RowKind::kUnknown : RowKind::kStack;
}

void warn_of_growth_without_stacks(Report& report) {
  int64_t all = 0;
  int64_t unnamed = 0;
  for (const Row& row : report.rows) {
    const int64_t growth = std::max<int64_t>(0, row.growth().bytes);
    all += growth;
    if (row.kind != RowKind::kStack) unnamed += growth;
  }
  if (unnamed <= all / 2) return;
  report.warnings.push_back(
      fmt::format("Most of the growth has no stack: {} of {} bytes. Turn tracking on before the first snapshot, and "
                  "leave it on until the last.",
                  unnamed, all));
}

// OLE keeps freed strings and hands them out again, so a leaked one bears the stack of its first user.
void warn_of_cached_strings(Report& report) {
  constexpr size_t kGravestRows = 100;
  const auto is_ole = [](const Frame& frame) { return equals_ignoring_case(module_stem(frame.module), "oleaut32"); };
  for (const Row& row : std::span(report.rows).first(std::min(report.rows.size(), kGravestRows))) {
    if (row.kind != RowKind::kStack || row.growth().bytes <= 0) continue;
    const std::vector<Frame> frames = report.frames_of(row);
    if (frames.empty() || std::ranges::none_of(std::span(frames).first(headline_of(frames)), is_ole)) continue;
    report.warnings.emplace_back(
        "A stack that grew allocates through oleaut32, whose cache of strings can blame the wrong caller or hide a "
        "leak. Start the program with OANOCACHE=1 in its environment, and measure again.");
    return;
  }
}

// Stacks share most of their frames, so each is tried once.
class Suppressor {
 public:
  Suppressor(const Report& report, std::span<const std::string> patterns)
      : report_(report), patterns_(patterns), is_used_(patterns.size()) {}

  bool covers(const Row& row) {
    const Snapshot& snapshot = *report_.snapshots[row.origin];
    bool is_covered = false;
    for (const uint64_t value : snapshot.stacks.frames(row.stack)) {
      const auto [known, is_new] = tried_.try_emplace({row.origin, value});
      if (is_new) known->second = covers(snapshot.frame(value, report_.namer));
      is_covered |= known->second;
    }
    return is_covered;
  }

  bool is_used(size_t pattern) const { return is_used_[pattern]; }

 private:
  bool covers(const Frame& frame) {
    bool is_covered = false;
    for (size_t index = 0; index < patterns_.size(); ++index) {
      if (matches(trim(patterns_[index]), frame)) is_covered = is_used_[index] = true;
    }
    return is_covered;
  }

  const Report& report_;
  std::span<const std::string> patterns_;
  std::vector<bool> is_used_;
  std::map<std::pair<size_t, uint64_t>, bool> tried_;
};

}  // namespace

std::string_view name_of(RowKind kind) {
  constexpr std::array kNames = {"stack", "no_stack", "unknown_stack", "suppressed"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string placeholder_of(RowKind kind) {
  std::string text = fmt::format("[{}]", name_of(kind));
  std::ranges::replace(text, '_', ' ');
  return text;
}

std::optional<int64_t> Report::committed_growth() const {
  if (!snapshots.front()->knows_committed() || !snapshots.back()->knows_committed()) return std::nullopt;
  return static_cast<int64_t>(snapshots.back()->committed() - snapshots.front()->committed());
}

int64_t Report::leaked_bytes() const {
  int64_t sum = 0;
  for (const Row& row : rows) sum += row.leaked_bytes();
  return sum;
}

Report report_of(const Snapshot& base, const Snapshot& target, std::span<const DiffRow> rows,
                 std::vector<std::string> warnings) {
  Report report{.snapshots = {&base, &target}, .warnings = std::move(warnings)};
  for (const DiffRow& row : rows) {
    report.rows.push_back({kind_of(row.stack), {row.base, row.target}, row.is_in_target() ? 1U : 0U, row.stack});
  }
  warn_of_growth_without_stacks(report);
  warn_of_cached_strings(report);
  return report;
}

Report report_of(std::vector<const Snapshot*> snapshots, const Findings& findings) {
  Report report{.snapshots = std::move(snapshots), .warnings = findings.warnings};
  for (const Finding& finding : findings.stacks) {
    report.rows.push_back({kind_of(finding.stack), finding.history.series, finding.origin, finding.stack, &finding});
  }
  warn_of_growth_without_stacks(report);
  warn_of_cached_strings(report);
  return report;
}

void check_suppressions(std::span<const std::string> patterns) {
  if (patterns.size() > kMaxSuppressions) {
    throw Error(ErrorCode::kTooLarge, fmt::format("There are more than {} suppressions.", kMaxSuppressions),
                "Join them with *, as in \"app!cache_*\".");
  }
  if (std::ranges::any_of(patterns, [](const std::string& pattern) { return trim(pattern).empty(); })) {
    throw Error(ErrorCode::kInvalidArgument, "A suppression is empty.", "Name a module, a function or a frame.");
  }
}

void suppress(Report& report, std::span<const std::string> patterns, const Progress& progress) {
  if (patterns.empty()) return;
  check_suppressions(patterns);
  Suppressor suppressor(report, patterns);
  Row merged{RowKind::kSuppressed, std::vector<Usage>(report.snapshots.size())};
  const size_t count = std::erase_if(report.rows, [&](const Row& row) {
    progress.check();
    if (!suppressor.covers(row)) return false;
    for (size_t index = 0; index < row.series.size(); ++index) merged.series[index] += row.series[index];
    return true;
  });
  if (count > 0) report.rows.push_back(std::move(merged));
  for (size_t index = 0; index < patterns.size(); ++index) {
    if (suppressor.is_used(index)) continue;
    report.warnings.push_back(fmt::format("The suppression \"{}\" matches no frame.", patterns[index]));
  }
}

}  // namespace etwlens::heap
