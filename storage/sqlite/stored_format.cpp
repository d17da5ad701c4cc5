#include "storage/sqlite/stored_format.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "storage/sqlite/format_version.h"

namespace etwlens::sqlite {
namespace {

void checkpoint_on_close(Database& database, bool is_on) {
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_on ? 0 : 1, nullptr);
}

}  // namespace

void StoredFormat::migrate(Database& database) const {
  checkpoint_on_close(database, false);  // the newer version may be in the log alone
  const size_t version = checked_version(*this, database);
  checkpoint_on_close(database, true);
  if (version == steps.size()) return;
  if (version == 0) database.execute("PRAGMA auto_vacuum = INCREMENTAL");
  Transaction transaction(database);
  for (const std::string_view step : steps.subspan(version)) database.execute(std::string(step));
  database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, steps.size()));
  transaction.commit();
}

}  // namespace etwlens::sqlite
