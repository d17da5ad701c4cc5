#pragma once

#include <memory>

#include "api/capture_control.h"
#include "service/base/time_source.h"
#include "service/capture/source.h"

namespace etwlens::storage {
class Store;
}

namespace etwlens::capture {

// Plays every record of a complete trace, in order of time, and loses none. Its start throws kNotFound or kConflict if
// there is no such trace. It finishes at the trace's end, or when the trace is deleted.
std::unique_ptr<Source> make_replay_source(storage::Store& store, api::ReplayRequest request, TimeSource time);

}  // namespace etwlens::capture
