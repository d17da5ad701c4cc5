#pragma once

#include "storage/tables/typed_table.h"

namespace etwlens::storage {

extern const TypedTable kHeapSnapshotsTable;

}  // namespace etwlens::storage
