#pragma once

#include <array>
#include <tuple>

#include "decoder/io/latency.h"
#include "storage/queries/io/operation_scan.h"
#include "storage/queries/io/ranked_groups.h"
#include "storage/queries/named_series.h"

// Which files, keys and processes were busy, and which were slow.
namespace etwlens::storage {

enum class IoGrouping : uint8_t { kPath, kProcess, kAction, kDisk };

enum class IoSort : uint8_t { kTime, kCount, kBytes, kReadBytes, kWriteBytes, kFailures, kP99, kMax };
constexpr auto kIoSortNames =
    std::to_array<std::string_view>({"time", "count", "bytes", "read_bytes", "write_bytes", "failures", "p99", "max"});

// What the grouping leaves out is empty.
struct IoKey {
  std::string path;         // as first spelled
  std::string folded_path;  // in lower case, which is what counts
  IoOwner owner;
  std::string_view action;
  std::optional<uint32_t> disk;

  auto identity() const { return std::tie(folded_path, owner, action, disk); }
  size_t hash() const;
  bool operator==(const IoKey& other) const { return identity() == other.identity(); }
  bool operator<(const IoKey& other) const { return identity() < other.identity(); }
};

struct IoTotal {
  struct Slowest {
    Nanos start = 0;
    const io::Action* action = nullptr;
    IoOwner owner;
  };

  uint64_t count = 0;
  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t read_bytes = 0;
  uint64_t write_bytes = 0;
  uint64_t failures = 0;
  uint64_t unnamed = 0;
  io::Latency latency;
  std::optional<Slowest> slowest;

  void add(const StoredIo& operation);
  uint64_t bytes() const { return read_bytes + write_bytes; }
};

using IoGroup = KeyedTotal<IoKey, IoTotal>;
using IoTotals = Ranking<IoKey, IoTotal>;

IoTotals total_io(IoScan& scan, IoGrouping grouping, IoSort sort);

// Of those with a duration, the slowest first.
std::vector<StoredIo> slowest_io(IoScan& scan, size_t count);

std::vector<NamedSeries> io_over_time(IoScan& scan, const Buckets& buckets);

}  // namespace etwlens::storage
