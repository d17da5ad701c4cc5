#pragma once

#include <vector>

#include "api/json.h"
#include "api/routing/request.h"
#include "api/routing/schema.h"
#include "storage/queries/heap/snapshots.h"

// Values that the heap routes share.
namespace etwlens::api {

Schema snapshot_schema();
Json snapshot_json(const storage::SnapshotInfo& info);

// As frame_schema() has them.
Json frame_json(const heap::Frame& frame);
Json frames_json(const std::vector<heap::Frame>& frames);

Nanos requested_snapshot_interval(const Request& request);

}  // namespace etwlens::api
