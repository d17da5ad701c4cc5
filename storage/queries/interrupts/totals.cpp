#include "storage/queries/interrupts/totals.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "storage/queries/group_table.h"

namespace etwlens::storage {
namespace {

// A driver that is loaded again keeps its name and its routines' offsets.
struct InterruptKey {
  interrupts::Kind kind{};
  std::string_view module;
  std::optional<uint64_t> offset;
  std::optional<uint16_t> cpu;

  size_t hash() const { return fingerprint(stable_hash(module) + cpu.value_or(0), offset.value_or(0)); }
  friend auto operator<=>(const InterruptKey&, const InterruptKey&) = default;
};

InterruptKey interrupt_key(const StoredInterrupt& run, InterruptGrouping grouping) {
  InterruptKey key{run.kind()};
  if (grouping == InterruptGrouping::kCpu) key.cpu = run.cpu;
  if (grouping == InterruptGrouping::kModule || grouping == InterruptGrouping::kRoutine) key.module = run.module_name();
  if (grouping == InterruptGrouping::kRoutine)
    key.offset = run.routine - (run.module != nullptr ? run.module->base : 0);
  return key;
}

void add_time(Nanos& total, Nanos more) {
  total = std::min(total + more, kMaxNanos);
}

void add_run(InterruptTotal& group, const StoredInterrupt& run) {
  if (group.count++ == 0 || run.duration() > group.longest.duration()) group.longest = run;
  add_time(group.total, run.duration());
  if (run.duration() > interrupts::advised_limit(run.kind())) ++group.over_limit;
  if (!run.claimed.value_or(true)) ++group.unclaimed;
  group.last_end = run.span.to;
}

bool is_longer_run(const StoredInterrupt& left, const StoredInterrupt& right) {
  return std::tuple(left.duration(), right.event) > std::tuple(right.duration(), left.event);
}

}  // namespace

InterruptTotals total_interrupts(InterruptScan& scan, InterruptGrouping grouping) {
  InterruptTotals totals;
  GroupTable<InterruptKey, InterruptTotal> groups;
  while (const StoredInterrupt* const run = scan.next()) {
    if (!scan.began_in_range(*run)) continue;
    InterruptKey key = interrupt_key(*run, grouping);
    if (groups.size() >= kMaxInterruptRoutines && !groups.contains(key)) key.offset.reset();
    InterruptTotal& group = groups[key];
    group.has_one_routine = key.offset.has_value();
    add_run(group, *run);
    ++totals.count_by_kind[static_cast<size_t>(key.kind)];
    add_time(totals.time_by_kind[static_cast<size_t>(key.kind)], run->duration());
  }
  auto sorted = groups.take();
  std::ranges::sort(sorted, [](const auto& left, const auto& right) {
    return std::tie(right.total.total, left.key) < std::tie(left.total.total, right.key);
  });
  totals.groups.reserve(sorted.size());
  for (const auto& [key, group] : sorted) totals.groups.push_back(group);
  return totals;
}

std::vector<StoredInterrupt> longest_interrupts(InterruptScan& scan, size_t count) {
  std::vector<StoredInterrupt> longest;  // a heap, with the shortest on top
  while (const StoredInterrupt* const run = scan.next()) {
    if (!scan.began_in_range(*run)) continue;
    if (longest.size() == count) {
      if (count == 0 || !is_longer_run(*run, longest.front())) continue;
      std::ranges::pop_heap(longest, is_longer_run);
      longest.pop_back();
    }
    longest.push_back(*run);
    std::ranges::push_heap(longest, is_longer_run);
  }
  std::ranges::sort_heap(longest, is_longer_run);
  return longest;
}

std::vector<NamedSeries> interrupts_over_time(InterruptScan& scan, InterruptGrouping grouping, const Buckets& buckets) {
  SeriesBuilder builder(buckets, SeriesBuilder::Scale::kTotal);
  std::map<InterruptKey, size_t> ids;
  std::vector<std::string> names;
  while (const StoredInterrupt* const run = scan.next()) {
    const InterruptKey key = interrupt_key(*run, grouping);
    const auto [entry, is_new] = ids.try_emplace(key, names.size());
    if (is_new) {
      const std::string_view kind = interrupts::kind_name(key.kind);
      const std::string_view module = key.module.empty() ? "unknown" : key.module;
      names.push_back(grouping == InterruptGrouping::kModule ? fmt::format("{} {}", kind, module) : std::string(kind));
    }
    builder.add(key.cpu, entry->second, run->span, 1);
  }
  std::vector<NamedSeries> series;
  builder.append_to(series, [&names](size_t id) { return names[id]; });
  std::ranges::sort(series, {}, [](const NamedSeries& named) { return std::tie(named.cpu, named.name); });
  return series;
}

}  // namespace etwlens::storage
