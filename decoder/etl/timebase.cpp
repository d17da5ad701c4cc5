#include "decoder/etl/timebase.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace etwlens::etl {
namespace {

// Windows moves its boot time along when the date is corrected.
constexpr Nanos kBootTolerance = 10 * kNanosPerSecond;
constexpr Nanos kCounterTolerance = 2 * kNanosPerSecond;

bool is_known(FileTime time) {
  return time.ticks != 0;
}

bool count_alike(const LogfileHeader& a, const LogfileHeader& b) {
  return a.clock_type == b.clock_type && a.frequency == b.frequency;
}

// Whether the raw times of the two starts lie as far apart as their dates do.
bool counters_agree(const LogfileHeader& a, const LogfileHeader& b) {
  if (!count_alike(a, b) || !is_known(a.start) || !is_known(b.start)) return false;
  const Nanos counted = Clock{.frequency = a.frequency, .origin_raw = a.start_raw}.to_nanos(b.start_raw);
  return std::abs(counted - b.start.since(a.start)) <= kCounterTolerance;
}

bool boots_agree(const LogfileHeader& a, const LogfileHeader& b) {
  return is_known(a.boot) && is_known(b.boot) && std::abs(a.boot.since(b.boot)) <= kBootTolerance;
}

bool share_clock(const LogfileHeader& a, const LogfileHeader& b) {
  return count_alike(a, b) && (boots_agree(a, b) || counters_agree(a, b));
}

// The files by start time, those without one last.
std::vector<size_t> earliest_first(std::span<const LogfileHeader> files) {
  std::vector<size_t> order(files.size());
  std::iota(order.begin(), order.end(), size_t{0});
  const auto key = [files](size_t file) { return std::pair(!is_known(files[file].start), files[file].start); };
  std::stable_sort(order.begin(), order.end(), [&key](size_t a, size_t b) { return key(a) < key(b); });
  return order;
}

}  // namespace

bool are_from_different_boots(const LogfileHeader& first, const LogfileHeader& second) {
  // System time runs on across a boot, so it proves nothing.
  const bool same_counter = first.clock_type != ClockType::kSystemTime && counters_agree(first, second);
  if (is_known(first.boot) && is_known(second.boot) && !boots_agree(first, second) && !same_counter) return true;
  // A relogged file may describe the program that rewrote it.
  if (first.has_mode(LogfileHead::kRelogged) || second.has_mode(LogfileHead::kRelogged)) return false;
  const auto differ = [](uint32_t a, uint32_t b) { return a != 0 && b != 0 && a != b; };
  return differ(first.os_build, second.os_build) || differ(first.cpus, second.cpus);
}

Timebase Timebase::join(std::span<const LogfileHeader> files) {
  const std::vector<size_t> order = earliest_first(files);
  Timebase timebase{.info = {.start = files[order.front()].start, .clocks = {}}};
  timebase.clock_of_file.resize(files.size());
  RecordingInfo& info = timebase.info;
  std::vector<const LogfileHeader*> first_users;
  for (const size_t index : order) {
    const LogfileHeader& file = files[index];
    const auto shared = std::find_if(first_users.begin(), first_users.end(),
                                     [&file](const LogfileHeader* user) { return share_clock(*user, file); });
    timebase.clock_of_file[index] = static_cast<uint16_t>(shared - first_users.begin());
    if (shared == first_users.end()) {
      first_users.push_back(&file);
      info.clocks.push_back({file.frequency, file.start_raw, is_known(file.start) ? file.start.since(info.start) : 0});
    }
    if (info.os_build == 0) info.os_build = file.os_build;
    info.cpus = std::max(info.cpus, file.cpus);
    info.pointer_size = std::max<uint32_t>(info.pointer_size, file.pointer_size);
  }
  return timebase;
}

}  // namespace etwlens::etl
