#include "storage/sqlite/nameless_file.h"

#include <algorithm>
#include <cstring>
#include <new>

#include <fmt/core.h>
#include <sqlite3.h>

#include "decoder/base/error.h"
#include "storage/os/failure.h"
#include "storage/sqlite/memory_budget.h"

namespace etwlens::sqlite {
namespace {

constexpr size_t kLargestWrite = 64 << 10;  // SQLite's largest page, which is all that its files expect
constexpr int kNamelessFlags = SQLITE_OPEN_TEMP_JOURNAL | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE |
                               SQLITE_OPEN_EXCLUSIVE | SQLITE_OPEN_DELETEONCLOSE;

}  // namespace

NamelessFile::NamelessFile() {
  MemoryBudget::install();
  sqlite3_vfs* const system = sqlite3_vfs_find(nullptr);
  const auto size = static_cast<size_t>(system->szOsFile);
  file_.reset(static_cast<sqlite3_file*>(std::memset(operator new(size), 0, size)));
  int granted = 0;
  check(system->xOpen(system, nullptr, file_.get(), kNamelessFlags, &granted));
}

void NamelessFile::append(Bytes bytes) {
  while (!bytes.empty()) {
    const size_t size = std::min(bytes.size(), kLargestWrite);
    check(file_->pMethods->xWrite(file_.get(), bytes.data(), static_cast<int>(size), size_));
    size_ += static_cast<int64_t>(size);
    bytes = bytes.subspan(size);
  }
}

void NamelessFile::read(uint64_t offset, MutableBytes into) const {
  if (into.empty()) return;
  check(file_->pMethods->xRead(file_.get(), into.data(), static_cast<int>(into.size()), static_cast<int64_t>(offset)));
}

void NamelessFile::check(int result) const {
  if (result == SQLITE_OK) return;
  int cause = os::last_error().value();
  if (file_->pMethods != nullptr) file_->pMethods->xFileControl(file_.get(), SQLITE_FCNTL_LAST_ERRNO, &cause);
  if (result == SQLITE_FULL || os::means_disk_full(cause)) {
    throw Error(ErrorCode::kDiskFull, "The disk that holds the system's temporary folder is full.",
                "Free some space there, then try again. What was stored before is intact.");
  }
  throw Error(ErrorCode::kInternal, fmt::format("A temporary file failed: {}.", sqlite3_errstr(result)),
              "Check that the system's temporary folder can be written. If it can, report this with the log.");
}

// A file that has methods must be closed, even if opening it failed.
void NamelessFile::Close::operator()(sqlite3_file* file) const {
  if (file->pMethods != nullptr) file->pMethods->xClose(file);
  operator delete(file);
}

}  // namespace etwlens::sqlite
