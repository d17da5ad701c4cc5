#pragma once

#include "storage/sqlite/failures.h"

namespace etwlens::storage {

[[noreturn]] inline void throw_damaged_trace() {
  sqlite::throw_damaged("The trace's file in the data folder is damaged.");
}

}  // namespace etwlens::storage
