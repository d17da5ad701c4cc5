#pragma once

#include "storage/tables/typed_table.h"

namespace etwlens::storage {

extern const TypedTable kCpuSamplesTable;
extern const TypedTable kCpuRunsTable;
extern const TypedTable kThreadWaitsTable;
extern const TypedTable kSystemCallsTable;

}  // namespace etwlens::storage
