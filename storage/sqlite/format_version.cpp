#include "storage/sqlite/format_version.h"

#include <array>
#include <utility>

#include <fmt/core.h>
#include <sqlite3.h>

#include "storage/sqlite/failures.h"
#include "storage/sqlite/page_checksums.h"

namespace etwlens::sqlite {
namespace {

// From SQLite's file format.
constexpr std::string_view kHeaderSignature = "SQLite format 3";
constexpr size_t kHeaderBytes = 100;
constexpr size_t kReservedBytesOffset = 20;
constexpr size_t kUserVersionOffset = 60;
constexpr size_t kApplicationIdOffset = 68;

[[noreturn]] void refuse_other_kind(const StoredFormat& format) {
  throw Error(ErrorCode::kUnreadable, fmt::format("This SQLite file is not an etwlens {}.", format.name),
              "Move it out of the data folder, or choose another folder with --data-dir.");
}

void refuse_if_newer(const StoredFormat& format, int64_t version) {
  if (std::cmp_less_equal(version, format.steps.size())) return;
  throw NewerFile(ErrorCode::kUnreadable,
                  fmt::format("The {} has format version {}, and this etwlens reads up to version {}.", format.name,
                              version, format.steps.size()),
                  "Use the newer etwlens that wrote it. The file was not changed.");
}

// Any query would first roll a journal back or recover a log. The read is through SQLite's own descriptor, because
// closing another would drop this process's POSIX locks on the file.
void check_header(const StoredFormat& format, Database& database) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(database.handle(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  std::array<uint8_t, kHeaderBytes> header{};
  if (file == nullptr || file->pMethods == nullptr ||
      file->pMethods->xRead(file, header.data(), static_cast<int>(header.size()), 0) != SQLITE_OK ||
      !as_text(header).starts_with(kHeaderSignature)) {
    return;  // it is new, or SQLite will repair or refuse it
  }
  const auto big_endian_at = [&header](size_t offset) {
    return header[offset] << 24 | header[offset + 1] << 16 | header[offset + 2] << 8 | header[offset + 3];
  };
  const int32_t id = big_endian_at(kApplicationIdOffset);
  if (id == format.application_id) refuse_if_newer(format, big_endian_at(kUserVersionOffset));
  if ((id != format.application_id && id != 0) || header[kReservedBytesOffset] != kPageChecksumBytes) {
    refuse_other_kind(format);
  }
}

}  // namespace

size_t checked_version(const StoredFormat& format, Database& database) {
  check_header(format, database);
  const int64_t version = database.integer("PRAGMA user_version");
  if (version == 0 && database.integer("SELECT count(*) FROM sqlite_schema") == 0) return 0;
  if (version <= 0 || database.integer("PRAGMA application_id") != format.application_id) refuse_other_kind(format);
  refuse_if_newer(format, version);
  return static_cast<size_t>(version);
}

}  // namespace etwlens::sqlite
