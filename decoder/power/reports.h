#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/power/topology.h"

// What Windows reports at each of its periodic checks, and the tables in its rundowns. Each reader gives nothing if a
// field is missing or a processor is not known.
namespace etwlens::power {

// Of one processor, since its last check.
struct UtilityReport {
  uint16_t cpu = 0;
  uint64_t busy = 0;
  uint64_t idle = 0;
  std::optional<uint64_t> delivered_percent;

  // In the unit of `busy` and `idle`.
  double time() const { return static_cast<double>(busy) + static_cast<double>(idle); }
  double utilization_percent() const { return time() > 0 ? 100 * static_cast<double>(busy) / time() : 0; }
  // 100 is always busy at nominal speed.
  std::optional<double> utility_percent() const;
};

std::optional<UtilityReport> read_utility_report(const events::Fields& fields, const Topology& topology);

// Of one parking node: a set of processors that are parked and unparked as a pool.
struct ParkingReport {
  std::vector<uint16_t> cpus;
  uint64_t concurrent_cores = 0;
  std::vector<uint64_t> histogram;  // ticks since boot with 0, 1, 2... of them busy
};

std::optional<ParkingReport> read_parking_report(const events::Fields& fields, const Topology& topology);
// What a histogram gained. Nothing if it was reset or resized in between.
std::optional<std::vector<uint64_t>> histogram_growth(const std::vector<uint64_t>& earlier,
                                                      const std::vector<uint64_t>& later);
// Nothing if it counts no time.
std::optional<double> mean_of_histogram(const std::vector<double>& time_by_count);

// An entry of the C-state table or of the QoS classes. No public source gives their members, so they are known only
// where the trace or an uploaded manifest describes them.
struct TableEntry {
  events::Fields members;  // empty if not described
  std::string raw;         // its bytes in hex, if not described

  // The first number whose name holds this word.
  std::optional<uint64_t> member_like(std::string_view word) const;
};

// The entries in the field that follows the one that counts them.
std::optional<std::vector<TableEntry>> read_table(const events::Fields& fields, std::string_view count_name);

}  // namespace etwlens::power
