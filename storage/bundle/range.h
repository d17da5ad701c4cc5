#pragma once

#include "storage/bundle/export.h"

namespace etwlens::storage {

struct BundleRange {
  TimeRange range;
  uint64_t heap_snapshots = 0;
};

// The range that was asked for, within the trace, and widened so that it cuts no snapshot of a chosen process.
BundleRange bundle_range(TraceReader& reader, const BundleOptions& options);

}  // namespace etwlens::storage
