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

  // Whether steps remain. Throws, leaving the file untouched, if it is of another kind or from a newer etwlens.
  bool needs_migration(Database& database) const;
  // Applies the remaining steps, all or none.
  void migrate(Database& database) const;
};

}  // namespace etwlens::sqlite
