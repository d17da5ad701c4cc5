#pragma once

#include "storage/tables/typed_table.h"

namespace etwlens::storage {

extern const TypedTable kCpuLoadTable;

}  // namespace etwlens::storage
