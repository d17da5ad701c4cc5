#include "storage/sqlite/inspection.h"

#include <array>

#include <fmt/core.h>
#include <sqlite3.h>

#include "decoder/base/text.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "storage/sqlite/failures.h"
#include "storage/sqlite/format_version.h"

namespace etwlens::sqlite {
namespace {

constexpr std::array<std::string_view, 3> kFileSuffixes = {"", "-journal", "-wal"};
constexpr uint64_t kLogHeaderBytes = 32;
constexpr size_t kCopiedAtOnce = 1 << 20;

// Every byte is escaped, so that no path can pass for a host or a parameter.
std::string uri_of(const std::string& path, std::string_view parameter) {
  std::string uri = "file:";
  for (const uint8_t byte : as_bytes(path)) uri += fmt::format("%{:02x}", byte);
  return fmt::format("{}?{}", uri, parameter);
}

// A journal that is kept between changes begins with zeros.
bool has_unfinished_change(const std::string& path) {
  const std::string journal = path + "-journal";
  return os::file_size(journal) > 0 && os::InputFile(journal).read(0, 1).at(0) != 0;
}

void copy_file(const std::string& from, const std::string& to) {
  const os::InputFile source(from);
  os::OutputFile copy(to);
  for (uint64_t offset = 0; offset < source.size(); offset += kCopiedAtOnce) {
    copy.append(source.read(offset, kCopiedAtOnce));
  }
}

}  // namespace

Inspection::Inspection(const std::string& path) : database_(open(path)) {
  sqlite3_db_config(database_.handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

Database Inspection::open(const std::string& path) {
  require_content(path);
  if (!has_unfinished_change(path)) {
    // A log of only its header holds no change, and SQLite cannot read it through a read-only index.
    const bool is_log_empty = os::file_size(path + "-wal") <= kLogHeaderBytes;
    if (is_log_empty) return {uri_of(path, "immutable=1"), Database::Access::kReadOnly};
    if (os::exists(path + "-shm")) return {uri_of(path, "readonly_shm=1"), Database::Access::kReadOnly};
  }
  const std::string copy = os::join(copy_.emplace().path(), base_name(path));
  for (const std::string_view suffix : kFileSuffixes) {
    const std::string original = path + std::string(suffix);
    if (os::exists(original)) copy_file(original, copy + std::string(suffix));
  }
  return {copy, Database::Access::kReadWrite};
}

bool Inspection::check(const StoredFormat& format) {
  const size_t version = checked_version(format, database_);
  Statement finding = database_.prepare("PRAGMA integrity_check(1)");
  if (const std::string text = finding.step() ? finding.text(0) : "ok"; text != "ok") {
    // A line before the finding names the schema.
    throw_damaged(fmt::format("The file is damaged. SQLite says: {}.", text.substr(text.rfind('\n') + 1)));
  }
  return version == format.steps.size();
}

void refuse_newer_file(const std::string& path, const StoredFormat& format) {
  try {
    checked_version(format, Inspection(path).database());
  } catch (const NewerFile& newer) {
    throw NewerFile(newer.code(), fmt::format("{} is from a newer etwlens. {}", path, newer.detail()),
                    "Use the newer etwlens that wrote it, or another data folder. Nothing was changed.");
  } catch (const Error&) {
    return;  // whoever opens it tells the cause
  }
}

}  // namespace etwlens::sqlite
