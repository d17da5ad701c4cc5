#pragma once

#include "storage/tables/typed_table.h"

namespace etwlens::storage {

extern const TypedTable kIdlePeriodsTable;
extern const TypedTable kIdleSelectionsTable;
extern const TypedTable kExitLatenciesTable;
extern const TypedTable kPowerLevelsTable;
extern const TypedTable kHwpRequestsTable;
extern const TypedTable kUtilityTable;

}  // namespace etwlens::storage
