#include "storage/sqlite/page_checksums.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

#include <sqlite3.h>
#include <zlib.h>

#include "decoder/base/bytes.h"

namespace etwlens::sqlite {
namespace {

constexpr int kSmallestPage = 512;
// SQLITE_IOCAP_SUBPAGE_READ, which lets newer versions read a part of a page.
constexpr int kReadsPartsOfPages = 0x8000;

// A database file. The system's own file follows it in memory. Journals and logs are not wrapped: they have checksums
// of their own, and their pages get ours on the way into the database file.
struct CheckedFile : sqlite3_file {
  bool is_writable;
};

sqlite3_file* inner_file(sqlite3_file* file) {
  return reinterpret_cast<sqlite3_file*>(static_cast<CheckedFile*>(file) + 1);
}

// The only other transfers are of the file's header, before its first page is read whole.
bool is_whole_page(int size) {
  return size >= kSmallestPage && std::has_single_bit(static_cast<unsigned>(size));
}

uint32_t page_checksum(Bytes page, sqlite3_int64 offset) {
  const auto number = static_cast<uint32_t>(static_cast<uint64_t>(offset) / page.size() + 1);
  return static_cast<uint32_t>(crc32_z(number, page.data(), page.size() - kPageChecksumBytes));
}

int read_checked(sqlite3_file* file, void* into, int size, sqlite3_int64 offset) {
  const int result = inner_file(file)->pMethods->xRead(inner_file(file), into, size, offset);
  if (!is_whole_page(size) || (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ)) return result;
  const Bytes page(static_cast<const uint8_t*>(into), static_cast<size_t>(size));
  if (load<uint32_t>(page.last(kPageChecksumBytes).data()) == page_checksum(page, offset)) return result;
  // A page that was freed before it was ever written is a hole, which only a writer has reason to read.
  const bool is_hole = std::ranges::all_of(page, [](uint8_t byte) { return byte == 0; });
  return is_hole && static_cast<CheckedFile*>(file)->is_writable ? result : SQLITE_CORRUPT;
}

int write_checked(sqlite3_file* file, const void* from, int size, sqlite3_int64 offset) {
  sqlite3_file* const inner = inner_file(file);
  if (!is_whole_page(size)) return inner->pMethods->xWrite(inner, from, size, offset);
  try {
    const auto* const bytes = static_cast<const uint8_t*>(from);
    ByteBuffer page(bytes, bytes + size);
    const uint32_t checksum = page_checksum(page, offset);
    std::memcpy(&page[page.size() - sizeof checksum], &checksum, sizeof checksum);
    return inner->pMethods->xWrite(inner, page.data(), size, offset);
  } catch (const std::bad_alloc&) {
    return SQLITE_IOERR_NOMEM;
  }
}

int characteristics(sqlite3_file* file) {
  return inner_file(file)->pMethods->xDeviceCharacteristics(inner_file(file)) & ~kReadsPartsOfPages;
}

template <auto Method, typename Result, typename... Arguments>
Result pass_on(sqlite3_file* file, Arguments... arguments) {
  return (inner_file(file)->pMethods->*Method)(inner_file(file), arguments...);
}

// Version 2 has no memory mapping, which would go around the checks.
const sqlite3_io_methods kCheckedMethods = {
    .iVersion = 2,
    .xClose = pass_on<&sqlite3_io_methods::xClose>,
    .xRead = read_checked,
    .xWrite = write_checked,
    .xTruncate = pass_on<&sqlite3_io_methods::xTruncate>,
    .xSync = pass_on<&sqlite3_io_methods::xSync>,
    .xFileSize = pass_on<&sqlite3_io_methods::xFileSize>,
    .xLock = pass_on<&sqlite3_io_methods::xLock>,
    .xUnlock = pass_on<&sqlite3_io_methods::xUnlock>,
    .xCheckReservedLock = pass_on<&sqlite3_io_methods::xCheckReservedLock>,
    .xFileControl = pass_on<&sqlite3_io_methods::xFileControl>,
    .xSectorSize = pass_on<&sqlite3_io_methods::xSectorSize>,
    .xDeviceCharacteristics = characteristics,
    .xShmMap = pass_on<&sqlite3_io_methods::xShmMap>,
    .xShmLock = pass_on<&sqlite3_io_methods::xShmLock>,
    .xShmBarrier = pass_on<&sqlite3_io_methods::xShmBarrier>,
    .xShmUnmap = pass_on<&sqlite3_io_methods::xShmUnmap>,
};

int open_checked(sqlite3_vfs* /*self*/, const char* name, sqlite3_file* file, int flags, int* granted) {
  sqlite3_vfs* const system = sqlite3_vfs_find(nullptr);
  if ((flags & SQLITE_OPEN_MAIN_DB) == 0) return system->xOpen(system, name, file, flags, granted);
  const int result = system->xOpen(system, name, inner_file(file), flags, granted);
  // SQLite closes a file that has methods, even if opening it failed.
  file->pMethods = inner_file(file)->pMethods != nullptr ? &kCheckedMethods : nullptr;
  static_cast<CheckedFile*>(file)->is_writable = (flags & SQLITE_OPEN_READWRITE) != 0;
  return result;
}

}  // namespace

const char* checksum_vfs() {
  static sqlite3_vfs vfs;
  [[maybe_unused]] static const int registered = [] {
    vfs = *sqlite3_vfs_find(nullptr);
    vfs.szOsFile += static_cast<int>(sizeof(CheckedFile));
    vfs.zName = "etwlens-checksums";
    vfs.xOpen = open_checked;
    return sqlite3_vfs_register(&vfs, 0);
  }();
  return vfs.zName;
}

}  // namespace etwlens::sqlite
