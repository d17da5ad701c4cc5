#pragma once

#include "api/json.h"
#include "api/routing/schema.h"
#include "storage/queries/heap_snapshots.h"

namespace etwlens::api {

Schema snapshot_schema();
Json snapshot_json(const storage::SnapshotInfo& info);

}  // namespace etwlens::api
