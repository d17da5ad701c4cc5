#pragma once

#include <string>

#include "decoder/base/bytes.h"

namespace etwlens::storage {
class Store;
}  // namespace etwlens::storage

namespace etwlens::capture {
class Sessions;
}

namespace etwlens::demo {

// The story as an .etl file, the same on each call.
ByteBuffer etl_file();

// Imports it under the name "demo", marked as made up, unless the store has it already. An older version's is replaced.
// Two made-up kernel dumps come with it, as "demo-crash" and "demo-hang". Returns the first one's id.
std::string install(storage::Store& store);

// Replays that trace in a loop as the trace "live", in place of the one that an earlier run left.
void play_as_live(storage::Store& store, capture::Sessions& sessions, const std::string& trace);

}  // namespace etwlens::demo
