#include "storage/queries/io/operation_totals.h"

#include <tuple>

#include "decoder/base/text.h"
#include "storage/queries/io/bucket_series.h"

namespace etwlens::storage {
namespace {

constexpr auto kIoSeries =
    std::to_array<std::string_view>({"count", "read_bytes", "write_bytes", "failures", "total_ns", "max_ns"});

IoKey io_key(const StoredIo& operation, IoGrouping grouping) {
  switch (grouping) {
    case IoGrouping::kPath: return {.path = operation.path, .folded_path = to_lower_ascii(operation.path)};
    case IoGrouping::kProcess: return {.owner = operation.owner};
    case IoGrouping::kAction: return {.action = operation.action->name};
    default: return {.disk = operation.disk};
  }
}

uint64_t io_weight(const IoTotal& total, IoSort sort) {
  switch (sort) {
    case IoSort::kTime: return static_cast<uint64_t>(total.latency.total());
    case IoSort::kBytes: return total.bytes();
    case IoSort::kReadBytes: return total.read_bytes;
    case IoSort::kWriteBytes: return total.write_bytes;
    case IoSort::kFailures: return total.failures;
    case IoSort::kP99: return static_cast<uint64_t>(total.latency.percentile(99));
    case IoSort::kMax: return static_cast<uint64_t>(total.latency.longest());
    default: return total.count;
  }
}

bool is_slower_io(const StoredIo& left, const StoredIo& right) {
  return std::tie(left.duration, right.event) > std::tie(right.duration, left.event);
}

}  // namespace

size_t IoKey::hash() const {
  const uint64_t of_texts = std::hash<std::string_view>()(folded_path) ^ stable_hash(action);
  return fingerprint(of_texts + disk.value_or(0), owner.hash());
}

void IoTotal::add(const StoredIo& operation) {
  ++count;
  if (operation.action->effect == io::Effect::kRead) {
    ++reads;
    read_bytes += operation.bytes;
  } else if (operation.action->effect == io::Effect::kWrite) {
    ++writes;
    write_bytes += operation.bytes;
  }
  if (operation.has_failed()) ++failures;
  const bool flushes_disk = operation.disk && operation.action->effect == io::Effect::kOther;
  if (!operation.is_named() && !flushes_disk) ++unnamed;
  if (!operation.duration) return;
  if (!slowest || *operation.duration > latency.longest())
    slowest = Slowest{operation.start, operation.action, operation.owner};
  latency.add(*operation.duration);
}

IoTotals total_io(IoScan& scan, IoGrouping grouping, IoSort sort) {
  RankedGroups<IoKey, IoTotal> groups(
      [sort](const IoTotal& total) { return std::pair(io_weight(total, sort), total.count); });
  while (const StoredIo* const operation = scan.next()) groups.add(io_key(*operation, grouping), *operation);
  return groups.finish();
}

std::vector<StoredIo> slowest_io(IoScan& scan, size_t count) {
  std::vector<StoredIo> slowest;
  const auto keep_slowest = [&slowest, count] {
    std::ranges::sort(slowest, is_slower_io);
    slowest.resize(std::min(slowest.size(), count));
  };
  std::optional<Nanos> least_kept;
  while (const StoredIo* const operation = scan.next()) {
    if (!operation->duration || operation->duration < least_kept) continue;
    slowest.push_back(*operation);
    if (slowest.size() <= 2 * count) continue;
    keep_slowest();
    if (!slowest.empty()) least_kept = slowest.back().duration;
  }
  keep_slowest();
  return slowest;
}

std::vector<NamedSeries> io_over_time(IoScan& scan, const Buckets& buckets) {
  return series_of_totals<IoTotal>(scan, buckets, kIoSeries, [](const IoTotal& total) {
    return std::array{total.count,
                      total.read_bytes,
                      total.write_bytes,
                      total.failures,
                      io_weight(total, IoSort::kTime),
                      io_weight(total, IoSort::kMax)};
  });
}

}  // namespace etwlens::storage
