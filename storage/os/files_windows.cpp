#include <algorithm>

#include "storage/os/failure.h"
#include "storage/os/file_facts.h"
#include "storage/os/folder.h"
#include "storage/os/handle.h"
#include "storage/os/win32.h"

namespace etwlens::os {
namespace {

constexpr size_t kMaxTransfer = size_t{1} << 30;
constexpr int kDiskQuotaExceeded = 1295;  // not in MinGW's headers
constexpr DWORD kSetSparse = 0x900C4;     // FSCTL_SET_SPARSE

HANDLE as_handle(intptr_t native) {
  return reinterpret_cast<HANDLE>(native);
}

DWORD transfer_size(size_t wanted) {
  return static_cast<DWORD>(std::min(wanted, kMaxTransfer));
}

HANDLE open_file(const std::wstring& path, Handle::Mode mode) {
  HANDLE file = INVALID_HANDLE_VALUE;
  const auto try_open = [&](DWORD access, DWORD sharing, DWORD disposition) {
    file = CreateFileW(path.c_str(), access, sharing, nullptr, disposition, FILE_ATTRIBUTE_NORMAL, nullptr);
    return file != INVALID_HANDLE_VALUE;
  };
  if (mode == Handle::Mode::kRead) {
    // Sharing writes lets us read a log that ETW still has open.
    retry_while_held(
        [&] { return try_open(GENERIC_READ, kShareAll, OPEN_EXISTING) || GetLastError() != ERROR_SHARING_VIOLATION; });
  } else if (mode == Handle::Mode::kCreate) {
    try_open(GENERIC_WRITE, kShareAll, CREATE_ALWAYS);
  } else {
    // A lock shuts out writers alone, as a backup may be reading it.
    retry_while_held([&] { return try_open(GENERIC_WRITE, FILE_SHARE_READ, OPEN_ALWAYS); });
  }
  return file;
}

}  // namespace

// Standard libraries differ in which Win32 codes they map to std::errc, so those that matter are mapped here.
std::error_code last_error() {
  switch (const DWORD code = GetLastError()) {
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
    case kDiskQuotaExceeded: return std::make_error_code(std::errc::no_space_on_device);
    case ERROR_FILE_NOT_FOUND:
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_INVALID_DRIVE:
    case ERROR_NOT_READY:
    case ERROR_DIRECTORY:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_PATH_NOT_FOUND: return std::make_error_code(std::errc::no_such_file_or_directory);
    case ERROR_ACCESS_DENIED: return std::make_error_code(std::errc::permission_denied);
    case ERROR_SHARING_VIOLATION: return std::make_error_code(std::errc::device_or_resource_busy);
    default: return {static_cast<int>(code), std::system_category()};
  }
}

bool means_disk_full(int system_error) {
  return system_error == ERROR_DISK_FULL || system_error == ERROR_HANDLE_DISK_FULL ||
         system_error == kDiskQuotaExceeded;
}

Handle::Handle(std::string path, Mode mode) : path_(std::move(path)) {
  const std::wstring wide = to_wide_path(path_);
  native_ = reinterpret_cast<intptr_t>(open_file(wide, mode));
  if (native_ == kClosed) {
    const std::error_code cause = last_error();
    if (mode == Mode::kLock && cause == std::errc::device_or_resource_busy) throw already_locked(path_);
    if (is_folder(path_)) throw not_a_file(path_);
    throw file_error(cause, mode == Mode::kRead ? "open" : "create", path_);
  }
  if (mode == Mode::kRead && GetFileType(as_handle(native_)) != FILE_TYPE_DISK) {
    close();
    throw not_a_file(path_);
  }
}

uint64_t Handle::size() const {
  LARGE_INTEGER size{};
  if (!GetFileSizeEx(as_handle(native_), &size)) throw file_error(last_error(), "measure", path_);
  return static_cast<uint64_t>(size.QuadPart);
}

size_t Handle::read_some(uint64_t offset, MutableBytes into) const {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD count = 0;
  if (!ReadFile(as_handle(native_), into.data(), transfer_size(into.size()), &count, &position) &&
      GetLastError() != ERROR_HANDLE_EOF) {
    throw file_error(last_error(), "read", path_);
  }
  return count;
}

size_t Handle::write_some(Bytes bytes) const {
  DWORD count = 0;
  if (!WriteFile(as_handle(native_), bytes.data(), transfer_size(bytes.size()), &count, nullptr)) {
    throw file_error(last_error(), "write", path_);
  }
  return count;
}

void Handle::extend(uint64_t size) const {
  // Where the file system has no sparse files, the zeros are written out.
  DWORD unused = 0;
  DeviceIoControl(as_handle(native_), kSetSparse, nullptr, 0, nullptr, 0, &unused, nullptr);
  LARGE_INTEGER end{};
  end.QuadPart = static_cast<LONGLONG>(size);
  if (!SetFilePointerEx(as_handle(native_), end, nullptr, FILE_BEGIN) || !SetEndOfFile(as_handle(native_))) {
    throw file_error(last_error(), "write", path_);
  }
}

void Handle::sync() const {
  if (!FlushFileBuffers(as_handle(native_))) throw file_error(last_error(), "write", path_);
}

void Handle::close() noexcept {
  if (native_ != kClosed) CloseHandle(as_handle(std::exchange(native_, kClosed)));
}

uint64_t size_on_disk(const std::string& path) {
  const std::wstring wide = to_wide_path(path);
  DWORD high = 0;
  const DWORD low = GetCompressedFileSizeW(wide.c_str(), &high);
  if (low == INVALID_FILE_SIZE && GetLastError() != NO_ERROR) return 0;
  return std::min(uint64_t{high} << 32 | low, file_size(path));
}

void rename_durably(const std::string& from, const std::string& to) {
  const std::wstring source = to_wide_path(from);
  const std::wstring destination = to_wide_path(to);
  const DWORD flags = MOVEFILE_WRITE_THROUGH | (is_folder(from) ? 0 : MOVEFILE_REPLACE_EXISTING);
  if (!retry_while_held([&] { return MoveFileExW(source.c_str(), destination.c_str(), flags); })) {
    throw file_error(last_error(), "move a file to", to);
  }
}

}  // namespace etwlens::os
