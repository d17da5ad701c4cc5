#pragma once

#include "api/routing/request.h"
#include "api/routing/schema.h"
#include "storage/queries/heap/snapshots.h"

namespace etwlens::storage {
class Store;
}

// The half of POST /traces/{id}/heap/snapshots that works a snapshot out from allocation events.
namespace etwlens::api {

// pid, process_id, at, source.
Fields replay_parameters();
// A pid alone does so only in a finished trace that has such events of it. Otherwise the request has a pid.
bool asks_for_replay(storage::Store& store, const Request& request);
storage::SnapshotInfo replay_snapshot(storage::Store& store, const Request& request);

}  // namespace etwlens::api
