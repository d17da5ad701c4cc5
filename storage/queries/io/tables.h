#pragma once

#include "storage/tables/typed_table.h"

namespace etwlens::storage {

extern const TypedTable kNetworkTable;
extern const TypedTable kDiskIoTable;
extern const TypedTable kFileIoTable;
extern const TypedTable kHardFaultsTable;
extern const TypedTable kRegistryTable;

}  // namespace etwlens::storage
