#include "storage/tables/typed_table.h"

namespace etwlens::storage {

std::vector<const TypedTable*> typed_tables() {
  return {};
}

}  // namespace etwlens::storage
