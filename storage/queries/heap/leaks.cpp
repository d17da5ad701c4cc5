#include "storage/queries/heap/leaks.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/core.h>

namespace etwlens::storage {
namespace {

constexpr size_t kAdvisedLength = 5;

void check_series(const std::vector<SnapshotInfo>& series) {
  if (series.size() < 2) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("Growth takes two snapshots of a process, and a verdict three, but there is {}.",
                            series.empty() ? "none" : "only one"),
                "Take five or more, and let the program work between them.");
  }
  std::set<std::string> ids;
  for (const SnapshotInfo& info : series) {
    if (ids.insert(info.id).second) continue;
    throw Error(ErrorCode::kInvalidArgument, fmt::format("Snapshot {} is given twice.", info.id), "Name each once.");
  }
}

void put_in_order(std::vector<SnapshotInfo>& series) {
  if (std::ranges::all_of(series, [](const SnapshotInfo& info) { return info.time.has_value(); })) {
    std::ranges::stable_sort(series, {}, &SnapshotInfo::time);
  }
}

std::vector<SnapshotInfo> evenly_picked(const std::vector<SnapshotInfo>& series) {
  std::vector<SnapshotInfo> picked;
  picked.reserve(kMaxSeriesLength);
  for (size_t index = 0; index < kMaxSeriesLength; ++index) {
    picked.push_back(series[index * (series.size() - 1) / (kMaxSeriesLength - 1)]);
  }
  return picked;
}

// Across traces a process is known only by its pid. A raw stream has none.
bool is_one_process(const std::vector<LoadedSnapshot>& snapshots) {
  const auto differ = [](const LoadedSnapshot& a, const LoadedSnapshot& b) {
    if (a.info.pid == kNoId || b.info.pid == kNoId) return false;
    const bool knows_lifetimes = a.info.trace == b.info.trace && a.info.process && b.info.process;
    return a.info.pid != b.info.pid || (knows_lifetimes && a.info.process != b.info.process);
  };
  return std::ranges::adjacent_find(snapshots, differ) == snapshots.end();
}

// Empty if they can.
std::string why_blocks_cannot_be_followed(const std::vector<LoadedSnapshot>& snapshots) {
  if (!is_one_process(snapshots)) return "The snapshots are of different processes, so a difference need not be growth";
  const auto lacks_blocks = [](const LoadedSnapshot& snapshot) { return !snapshot.content.lists_blocks(); };
  return std::ranges::any_of(snapshots, lacks_blocks) ? "A snapshot lists no blocks" : "";
}

std::vector<std::string> warnings_about(const std::vector<LoadedSnapshot>& snapshots, size_t given) {
  std::vector<std::string> warnings;
  if (given == 2) {
    warnings.emplace_back("Two snapshots show only growth. It takes three or more to tell a leak from busy code.");
  } else if (given < kAdvisedLength) {
    warnings.push_back(
        fmt::format("With {} snapshots a slow leak can hide in busy code. Five or more are surer.", given));
  } else if (given > snapshots.size()) {
    warnings.push_back(fmt::format("Of the {} snapshots, {} were picked evenly.", given, snapshots.size()));
  }
  if (const std::string reason = why_blocks_cannot_be_followed(snapshots); !reason.empty()) {
    warnings.push_back(reason + ". Only the totals of each stack were compared.");
  }
  for (const LoadedSnapshot& snapshot : snapshots) {
    if (snapshot.info.is_complete()) continue;
    warnings.push_back(fmt::format("Snapshot {} is incomplete, so its missing blocks look freed. {}", snapshot.info.id,
                                   snapshot.info.problem));
  }
  return warnings;
}

std::vector<const heap::Snapshot*> contents_of(const std::vector<LoadedSnapshot>& snapshots) {
  std::vector<const heap::Snapshot*> contents;
  contents.reserve(snapshots.size());
  for (const LoadedSnapshot& snapshot : snapshots) contents.push_back(&snapshot.content);
  return contents;
}

}  // namespace

heap::Report HeapLeaks::report() const {
  return heap::report_of(contents_of(snapshots), findings);
}

std::optional<Nanos> HeapLeaks::duration() const {
  const std::optional<FileTime>& first = snapshots.front().info.time;
  const std::optional<FileTime>& last = snapshots.back().info.time;
  if (!first || !last || *last <= *first || !is_one_process(snapshots)) return std::nullopt;
  return last->since(*first);
}

HeapLeaks find_leaks(HeapCatalog& heaps, std::vector<SnapshotInfo> series, Incomplete incomplete, Progress& progress) {
  check_series(series);
  put_in_order(series);
  const size_t given = series.size();
  if (given > kMaxSeriesLength) series = evenly_picked(series);

  // Each is read twice, so that no more than two hold their blocks at once.
  HeapLeaks leaks;
  for (const SnapshotInfo& info : series) {
    LoadedSnapshot& loaded = leaks.snapshots.emplace_back(heaps.load(info, incomplete, progress));
    for (heap::Heap& heap : loaded.content.heaps) heap.blocks = std::vector<heap::Block>();
  }
  heap::BlockLoader load;
  if (why_blocks_cannot_be_followed(leaks.snapshots).empty()) {
    load = [&](size_t index) { return heaps.load(series[index], incomplete, progress).content.heaps; };
  }
  leaks.findings = heap::judge_series(contents_of(leaks.snapshots), load, progress);
  const std::vector<std::string> warnings = warnings_about(leaks.snapshots, given);
  leaks.findings.warnings.insert(leaks.findings.warnings.begin(), warnings.begin(), warnings.end());
  return leaks;
}

std::vector<std::vector<SnapshotInfo>> split_into_series(std::span<const SnapshotInfo> snapshots) {
  std::map<std::tuple<uint32_t, std::optional<ProcessId>, heap::Source>, size_t> places;
  std::vector<std::vector<SnapshotInfo>> all;
  for (const SnapshotInfo& info : snapshots) {
    const auto [place, is_new] = places.try_emplace({info.pid, info.process, info.source}, all.size());
    if (is_new) all.emplace_back();
    all[place->second].push_back(info);
  }
  return all;
}

}  // namespace etwlens::storage
