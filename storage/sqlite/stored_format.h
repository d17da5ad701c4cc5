#pragma once

#include <span>
#include <string_view>

#include "storage/sqlite/database.h"

namespace etwlens::sqlite {

// A versioned kind of database file. Its version is the number of steps applied, kept in user_version.
struct StoredFormat {
  std::string_view name;  // such as "trace file"
  int32_t application_id = 0;
  // The first step creates the tables. A released step never changes: append another.
  std::span<const std::string_view> steps;

  // Applies the remaining steps, all or none. Call it first on a connection: it then throws for a file of another kind
  // or from a newer etwlens without having changed a byte of it, its journal or its log.
  void migrate(Database& database) const;
};

}  // namespace etwlens::sqlite
