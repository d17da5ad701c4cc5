#include "storage/queries/heap/diff.h"

#include <utility>

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::storage {
namespace {

// Across traces a process is known only by its pid and name. A raw stream has neither.
bool are_of_different_processes(const SnapshotInfo& a, const SnapshotInfo& b) {
  if (a.pid == kNoId || b.pid == kNoId) return false;
  if (a.trace == b.trace && a.process && b.process) return a.process != b.process;
  return a.pid != b.pid || !equals_ignoring_case(a.process_name, b.process_name);
}

std::string describe_process(const SnapshotInfo& info) {
  return fmt::format("{} with pid {}", info.process_name.empty() ? "a process" : info.process_name, info.pid);
}

std::vector<std::string> warnings_about(const SnapshotInfo& base, const SnapshotInfo& target) {
  std::vector<std::string> warnings;
  if (are_of_different_processes(base, target)) {
    warnings.push_back(
        fmt::format("The snapshots are of different processes ({}, and {}), so a difference is not growth.",
                    describe_process(base), describe_process(target)));
  }
  if (!base.is_complete()) warnings.push_back("The base is incomplete, so growth may be overstated. " + base.problem);
  if (!target.is_complete())
    warnings.push_back("The target is incomplete, so growth may be understated. " + target.problem);
  return warnings;
}

}  // namespace

HeapDiff diff_snapshots(LoadedSnapshot base, LoadedSnapshot target) {
  heap::Diff diff = heap::diff(base.content, target.content);
  std::vector<std::string> warnings = warnings_about(base.info, target.info);
  warnings.insert(warnings.end(), diff.warnings.begin(), diff.warnings.end());
  return {std::move(base), std::move(target), std::move(diff.rows), std::move(warnings)};
}

}  // namespace etwlens::storage
