#include "service/forward/cursors.h"

#include <array>

namespace etwlens::forward {
namespace {

constexpr std::array<std::string_view, 1> kCursorSteps = {R"sql(
CREATE TABLE totals(name TEXT PRIMARY KEY, sent INTEGER, expired INTEGER) WITHOUT ROWID;
CREATE TABLE cursors(name TEXT, queue TEXT, position INTEGER, newest INTEGER, excused INTEGER,
  PRIMARY KEY(name, queue)) WITHOUT ROWID;
)sql"};

}  // namespace

const sqlite::StoredFormat kCursorFormat{
    .name = "forwarding cursor file", .application_id = 0x45544C46, .steps = kCursorSteps};

CursorFile::CursorFile(const std::string& path) : database_(path, sqlite::Database::Access::kCreate) {
  kCursorFormat.migrate(database_);
  database_.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 100");
}

std::optional<Bookmark> CursorFile::load(std::string_view table) {
  const std::lock_guard lock(mutex_);
  sqlite::Statement totals = database_.prepare("SELECT sent, expired FROM totals WHERE name = ?");
  if (!totals.with(table).step()) return std::nullopt;
  Bookmark bookmark{.sent = totals.integer<uint64_t>(0), .expired = totals.integer<uint64_t>(1)};
  sqlite::Statement row = database_.prepare("SELECT queue, position, newest, excused FROM cursors WHERE name = ?");
  for (row.with(table); row.step();) {
    bookmark.cursors[row.text(0)] = {row.integer(1), row.integer(2), row.integer<uint64_t>(3)};
  }
  return bookmark;
}

void CursorFile::save(std::string_view table, const Bookmark& stored, const Bookmark& changed) {
  const std::lock_guard lock(mutex_);
  sqlite::Transaction transaction(database_);
  database_.prepare("REPLACE INTO totals VALUES(?, ?, ?)").run(table, changed.sent, changed.expired);
  for (const auto& [queue, cursor] : stored.cursors) {
    if (changed.cursors.contains(queue)) continue;
    database_.prepare("DELETE FROM cursors WHERE name = ? AND queue = ?").run(table, queue);
  }
  for (const auto& [queue, cursor] : changed.cursors) {
    const auto earlier = stored.cursors.find(queue);
    if (earlier != stored.cursors.end() && earlier->second == cursor) continue;
    database_.prepare("REPLACE INTO cursors VALUES(?, ?, ?, ?, ?)")
        .run(table, queue, cursor.position, cursor.newest, cursor.excused);
  }
  transaction.commit();
}

}  // namespace etwlens::forward
