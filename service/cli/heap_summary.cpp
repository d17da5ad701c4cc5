#include "service/cli/heap_summary.h"

#include <fmt/core.h>

#include "api/printable.h"
#include "decoder/heap/blame.h"

namespace etwlens::cli {
namespace {

constexpr size_t kShownRows = 20;
constexpr size_t kShownFrames = 6;
constexpr std::string_view kVerdictLine = "{:<14}  {:>12}  {:>12}  {:>8}  {}\n";

std::string heading(const storage::HeapLeaks& leaks, const heap::Report& report) {
  const storage::SnapshotInfo& first = leaks.snapshots.front().info;
  std::string text = fmt::format("{} snapshots", leaks.snapshots.size());
  if (!first.process_name.empty()) text += " of " + api::printable(first.process_name);
  if (first.pid != kNoId) text += fmt::format(" (pid {})", first.pid);
  if (const std::optional<Nanos> duration = leaks.duration()) {
    text += fmt::format(" over {:.1f} s", static_cast<double>(*duration) / kNanosPerSecond);
  }
  text += fmt::format(": live bytes {:+}", report.growth().bytes);
  if (const std::optional<int64_t> committed = report.committed_growth()) {
    text += fmt::format(", committed {:+}", *committed);
  }
  if (leaks.snapshots.size() > 2) text += fmt::format(", leaked {}", report.leaked_bytes());
  return text + "\n\n" + fmt::format(kVerdictLine, "verdict", "leaked", "bytes", "blocks", "where");
}

std::string line_of(const heap::Group& group) {
  return fmt::format(kVerdictLine, group.verdict ? name_of(*group.verdict) : "-",
                     group.leaked_bytes > 0 ? std::to_string(group.leaked_bytes) : "-",
                     fmt::format("{:+}", group.growth().bytes), fmt::format("{:+}", group.growth().blocks),
                     std::string(group.depth, ' ') + api::printable(group.name));
}

std::string evidence_of(const heap::Report& report, const heap::Row& row) {
  std::string text = "    live bytes:";
  for (const heap::Usage& usage : row.series) text += fmt::format(" {}", usage.bytes);
  if (row.finding->history.follows_blocks()) {
    text += "\n    surviving blocks, by first snapshot:";
    for (const heap::Usage& usage : row.finding->history.survivors) text += fmt::format(" {}", usage.blocks);
    text += "\n    usual sizes:";
    for (const heap::SizeCount& usual : row.finding->usual_sizes) {
      text += fmt::format(" {} (x{})", usual.size, usual.blocks);
    }
  }
  const std::vector<heap::Frame> frames = report.frames_of(row);
  const size_t headline = frames.empty() ? 0 : heap::headline_of(frames);
  for (size_t index = headline + 1; index < frames.size() && index <= headline + kShownFrames; ++index) {
    text += "\n    called by " + api::printable(heap::frame_label(frames[index]));
  }
  return text + '\n';
}

}  // namespace

std::string leak_summary(const storage::HeapLeaks& leaks, const heap::Report& report) {
  std::string text = heading(leaks, report);
  heap::Group rest;
  for (size_t index = 0; index < report.rows.size(); ++index) {
    const heap::Row& row = report.rows[index];
    if (index < kShownRows || row.kind != heap::RowKind::kStack) {
      text += line_of(heap::group_of(report, row)) + (row.leaked_bytes() > 0 ? evidence_of(report, row) : "");
    } else {
      rest.add(row);
    }
  }
  rest.name = fmt::format("[{} more stacks]", rest.stacks);
  return rest.stacks > 0 ? text + line_of(rest) : text;
}

std::string group_summary(const storage::HeapLeaks& leaks, const heap::Report& report,
                          std::span<const heap::Group> groups) {
  std::string text = heading(leaks, report);
  for (const heap::Group& group : groups) text += line_of(group);
  return text;
}

}  // namespace etwlens::cli
