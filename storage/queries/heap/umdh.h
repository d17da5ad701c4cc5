#pragma once

#include <functional>
#include <vector>

#include "decoder/base/byte_source.h"
#include "decoder/heap/umdh.h"
#include "storage/queries/heap/snapshots.h"

// A trace of UMDH files holds their bytes unchanged, as events, and its snapshots are parsed from those.
namespace etwlens::storage {

// Each file of a trace needs a raw time of its own.
void write_umdh_events(const ByteSource& file, heap::NumberBase base, int64_t raw_time,
                       const std::function<void(const Event&)>& sink);
// The part of the file that one of those events holds.
Bytes umdh_bytes(const Event& event);

std::vector<SnapshotInfo> find_umdh_snapshots(TraceReader& reader);
heap::Snapshot load_umdh_snapshot(TraceReader& reader, const SnapshotInfo& info);

}  // namespace etwlens::storage
