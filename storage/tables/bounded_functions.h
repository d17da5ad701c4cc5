#pragma once

#include <cstdint>

#include "storage/sqlite/database.h"

namespace etwlens::storage {

// A few seconds at worst. It allows a pattern of 64 bytes in the largest value.
constexpr int64_t kMaxSearchSteps = int64_t{1} << 30;

// Some of SQLite's functions may compare each byte of one argument with each byte of another, and nothing interrupts a
// function: one instr() can take hours. This makes them refuse arguments whose sizes multiply to more than the limit.
// The rest is passed to the same functions in `original`, which must outlive `database`.
void bound_search_functions(sqlite::Database& database, sqlite::Database& original);

}  // namespace etwlens::storage
