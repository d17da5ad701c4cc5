#pragma once

#include <optional>
#include <string>

#include "storage/os/temporary_folder.h"
#include "storage/sqlite/stored_format.h"

namespace etwlens::sqlite {

// Reads a file that nobody is using as the next start would find it, but changes nothing in its folder. An ordinary
// reader creates a log and its index, and cannot roll back a change that a crash cut off.
class Inspection {
 public:
  // Throws DamagedFile if the file is missing or empty.
  explicit Inspection(const std::string& path);

  Database& database() { return database_; }
  // Throws unless the file is of that format and passes SQLite's own check, which reads each page in use and so meets
  // its checksum. Returns whether it has the current version, without which its tables cannot be read.
  bool check(const StoredFormat& format);

 private:
  Database open(const std::string& path);

  std::optional<os::TemporaryFolder> copy_;
  Database database_;
};

// Throws NewerFile, with the path. A file that is missing or damaged passes.
void refuse_newer_file(const std::string& path, const StoredFormat& format);

}  // namespace etwlens::sqlite
