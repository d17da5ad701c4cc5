#include "storage/sqlite/stored_format.h"

#include <utility>

#include <fmt/core.h>

#include "decoder/base/error.h"

namespace etwlens::sqlite {

bool StoredFormat::needs_migration(Database& database) const {
  const int64_t version = database.integer("PRAGMA user_version");
  const bool is_new = version == 0 && database.integer("SELECT count(*) FROM sqlite_schema") == 0;
  if (!is_new && (version <= 0 || database.integer("PRAGMA application_id") != application_id)) {
    throw Error(ErrorCode::kUnreadable, fmt::format("This SQLite file is not an etwlens {}.", name),
                "Move it out of the data folder, or choose another folder with --data-dir.");
  }
  if (std::cmp_greater(version, steps.size())) {
    throw Error(ErrorCode::kUnreadable,
                fmt::format("The {} has format version {}, and this etwlens reads up to version {}.", name, version,
                            steps.size()),
                "Use the newer etwlens that wrote it. The file was not changed.");
  }
  return std::cmp_less(version, steps.size());
}

void StoredFormat::migrate(Database& database) const {
  if (!needs_migration(database)) return;
  const auto version = static_cast<size_t>(database.integer("PRAGMA user_version"));
  if (version == 0) database.execute("PRAGMA auto_vacuum = INCREMENTAL");
  Transaction transaction(database);
  for (const std::string_view step : steps.subspan(version)) database.execute(std::string(step));
  database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, steps.size()));
  transaction.commit();
}

}  // namespace etwlens::sqlite
