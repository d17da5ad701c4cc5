#include "storage/queries/cpu/load_table.h"
#include "storage/queries/cpu/tables.h"
#include "storage/queries/heap/table.h"
#include "storage/queries/interrupts/table.h"
#include "storage/queries/io/tables.h"
#include "storage/queries/power/tables.h"
#include "storage/tables/typed_table.h"

namespace etwlens::storage {

std::vector<const TypedTable*> typed_tables() {
  return {&kCpuSamplesTable,  &kCpuLoadTable,     &kCpuRunsTable,        &kThreadWaitsTable,   &kSystemCallsTable,
          &kInterruptsTable,  &kIdlePeriodsTable, &kIdleSelectionsTable, &kExitLatenciesTable, &kPowerLevelsTable,
          &kHwpRequestsTable, &kUtilityTable,     &kNetworkTable,        &kDiskIoTable,        &kFileIoTable,
          &kHardFaultsTable,  &kRegistryTable,    &kHeapSnapshotsTable};
}

}  // namespace etwlens::storage
