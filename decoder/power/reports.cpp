#include "decoder/power/reports.h"

#include <algorithm>

#include "decoder/base/text.h"
#include "decoder/power/mean.h"

namespace etwlens::power {
namespace {

constexpr uint64_t kMaxTableEntries = 64;

std::optional<std::vector<TableEntry>> split_evenly(const std::string& hex, size_t count) {
  if (hex.empty() || hex.size() % (2 * count) != 0) return std::nullopt;
  const size_t stride = hex.size() / count;
  std::vector<TableEntry> entries(count);
  for (size_t index = 0; index < count; ++index) entries[index].raw = hex.substr(index * stride, stride);
  return entries;
}

}  // namespace

std::optional<double> UtilityReport::utility_percent() const {
  if (!delivered_percent) return std::nullopt;
  return utilization_percent() * static_cast<double>(*delivered_percent) / 100;
}

std::optional<UtilityReport> read_utility_report(const events::Fields& fields, const Topology& topology) {
  const std::optional<uint16_t> cpu = topology.processor(fields);
  const std::optional<uint64_t> busy = number_named(fields, "BusyTime");
  const std::optional<uint64_t> idle = number_named(fields, "IdleTime");
  if (!cpu || !busy || !idle) return std::nullopt;
  return UtilityReport{*cpu, *busy, *idle, number_named(fields, "DeliveredPerformance")};
}

std::optional<ParkingReport> read_parking_report(const events::Fields& fields, const Topology& topology) {
  std::optional<std::vector<uint16_t>> cpus = topology.members(fields);
  const std::optional<uint64_t> cores = number_named(fields, "ConcurrentCores");
  const events::Field* const histogram = events::find_field(fields, "ConcurrencyHistogram");
  const auto* const counters = histogram != nullptr ? std::get_if<events::Values>(&histogram->value.data) : nullptr;
  if (!cpus || cpus->empty() || !cores || counters == nullptr || counters->size() > cpus->size() + 1) {
    return std::nullopt;
  }
  ParkingReport report{std::move(*cpus), *cores};
  for (const events::Value& counter : *counters) {
    const std::optional<uint64_t> ticks = events::as_unsigned(counter);
    if (!ticks) return std::nullopt;
    report.histogram.push_back(*ticks);
  }
  return report;
}

std::optional<std::vector<uint64_t>> histogram_growth(const std::vector<uint64_t>& earlier,
                                                      const std::vector<uint64_t>& later) {
  if (earlier.size() != later.size()) return std::nullopt;
  std::vector<uint64_t> growth(later.size());
  for (size_t count = 0; count < later.size(); ++count) {
    if (later[count] < earlier[count]) return std::nullopt;
    growth[count] = later[count] - earlier[count];
  }
  return growth;
}

std::optional<double> mean_of_histogram(const std::vector<double>& time_by_count) {
  Mean mean;
  for (size_t count = 0; count < time_by_count.size(); ++count) mean.add(count, time_by_count[count]);
  return mean.value();
}

std::optional<uint64_t> TableEntry::member_like(std::string_view word) const {
  for (const events::Field& member : members) {
    const std::optional<uint64_t> number = events::as_unsigned(member.value);
    if (number && contains_ignoring_case(member.name, word)) return number;
  }
  return std::nullopt;
}

std::optional<std::vector<TableEntry>> read_table(const events::Fields& fields, std::string_view count_name) {
  const auto counter = std::ranges::find(fields, count_name, &events::Field::name);
  if (fields.end() - counter < 2) return std::nullopt;
  const std::optional<uint64_t> count = events::as_unsigned(counter->value);
  if (!count || *count > kMaxTableEntries) return std::nullopt;
  std::vector<TableEntry> entries;
  if (*count == 0) return entries;

  const events::Value& table = (counter + 1)->value;
  if (const auto* const hex = std::get_if<std::string>(&table.data)) return split_evenly(*hex, *count);
  const auto* const structures = std::get_if<events::Values>(&table.data);
  if (structures == nullptr || structures->size() != *count) return std::nullopt;
  for (const events::Value& structure : *structures) {
    const auto* const members = std::get_if<events::Fields>(&structure.data);
    if (members == nullptr) return std::nullopt;
    entries.push_back({.members = *members});
  }
  return entries;
}

}  // namespace etwlens::power
