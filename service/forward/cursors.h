#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "storage/sqlite/database.h"
#include "storage/sqlite/stored_format.h"

namespace etwlens::forward {

constexpr std::string_view kCursorFileName = "forward.db";
extern const sqlite::StoredFormat kCursorFormat;

struct Cursor {
  int64_t position = 0;  // the shard has every row up to here
  int64_t newest = 0;    // as last seen, to count what goes with a queue that is deleted
  uint64_t excused = 0;  // positions ahead that had expired before forwarding was first turned on

  friend bool operator==(const Cursor&, const Cursor&) = default;
};

// How far one table has come.
struct Bookmark {
  std::map<std::string, Cursor> cursors;  // by queue
  uint64_t sent = 0;
  uint64_t expired = 0;

  friend bool operator==(const Bookmark&, const Bookmark&) = default;
};

// Keeps the bookmarks. A power cut may undo the latest changes, which only makes rows go twice. Any thread may call.
class CursorFile {
 public:
  // Throws Error if the file is damaged or from a newer etwlens.
  explicit CursorFile(const std::string& path);

  // Nothing if the table has never been forwarded.
  std::optional<Bookmark> load(std::string_view table);
  // All or nothing. `stored` is what the file holds now.
  void save(std::string_view table, const Bookmark& stored, const Bookmark& changed);

 private:
  std::mutex mutex_;
  sqlite::Database database_;
};

}  // namespace etwlens::forward
