#pragma once

#include "decoder/base/bytes.h"

namespace etwlens::storage {
class Store;
}  // namespace etwlens::storage

namespace etwlens::demo {

// The story as an .etl file, the same on each call.
ByteBuffer etl_file();

// Imports it under the name "demo", marked as made up, unless the store has it already. An older version's is replaced.
void install(storage::Store& store);

}  // namespace etwlens::demo
