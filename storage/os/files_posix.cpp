#include <algorithm>
#include <cerrno>
#include <cstdio>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "storage/os/failure.h"
#include "storage/os/folder.h"
#include "storage/os/handle.h"

namespace etwlens::os {
namespace {

constexpr mode_t kPrivateFile = 0600;
constexpr mode_t kPrivateFolder = 0700;

using FileStatus = struct stat;

int open_flags(Handle::Mode mode) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  if (mode == Handle::Mode::kRead) return O_RDONLY | O_NONBLOCK;
  return O_WRONLY | O_CREAT | O_NOFOLLOW | (mode == Handle::Mode::kCreate ? O_TRUNC : 0);
}

template <typename Call>
size_t transfer(const Call& call, std::string_view action, const std::string& path) {
  for (;;) {
    const ssize_t count = call();
    if (count >= 0) return static_cast<size_t>(count);
    if (errno != EINTR) throw file_error(last_error(), action, path);
  }
}

void sync_folder(const std::string& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) throw file_error(last_error(), "open", folder);
  // Some file systems cannot sync a folder.
  const std::error_code cause = ::fsync(descriptor) == 0 || errno == EINVAL ? std::error_code() : last_error();
  ::close(descriptor);
  if (cause) throw file_error(cause, "sync", folder);
}

}  // namespace

std::error_code last_error() {
  return {errno == EDQUOT ? ENOSPC : errno, std::generic_category()};
}

bool means_disk_full(int system_error) {
  return system_error == ENOSPC || system_error == EDQUOT || system_error == EFBIG;
}

Handle::Handle(std::string path, Mode mode)
    : path_(std::move(path)), native_(::open(path_.c_str(), open_flags(mode) | O_CLOEXEC, kPrivateFile)) {
  if (native_ == kClosed) throw file_error(last_error(), mode == Mode::kRead ? "open" : "create", path_);
  const int descriptor = static_cast<int>(native_);
  if (FileStatus status{}; mode == Mode::kRead && (::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))) {
    close();
    throw not_a_file(path_);
  }
  if (mode == Mode::kLock && ::flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    const std::error_code cause = last_error();
    close();
    throw cause == std::errc::operation_would_block ? already_locked(path_) : file_error(cause, "lock", path_);
  }
}

uint64_t Handle::size() const {
  FileStatus status{};
  if (::fstat(static_cast<int>(native_), &status) != 0) throw file_error(last_error(), "measure", path_);
  return static_cast<uint64_t>(status.st_size);
}

size_t Handle::read_some(uint64_t offset, MutableBytes into) const {
  return transfer(
      [&] { return ::pread(static_cast<int>(native_), into.data(), into.size(), static_cast<off_t>(offset)); }, "read",
      path_);
}

size_t Handle::write_some(Bytes bytes) const {
  return transfer([&] { return ::write(static_cast<int>(native_), bytes.data(), bytes.size()); }, "write", path_);
}

void Handle::extend(uint64_t size) const {
  const int descriptor = static_cast<int>(native_);
  if (::ftruncate(descriptor, static_cast<off_t>(size)) != 0 || ::lseek(descriptor, 0, SEEK_END) < 0) {
    throw file_error(last_error(), "write", path_);
  }
}

void Handle::sync() const {
  if (::fsync(static_cast<int>(native_)) != 0) throw file_error(last_error(), "write", path_);
}

void Handle::close() noexcept {
  if (native_ != kClosed) ::close(static_cast<int>(std::exchange(native_, kClosed)));
}

uint64_t size_on_disk(const std::string& path) {
  constexpr uint64_t kBlockSize = 512;
  FileStatus status{};
  if (::stat(path.c_str(), &status) != 0) return 0;
  return std::min(static_cast<uint64_t>(status.st_size), static_cast<uint64_t>(status.st_blocks) * kBlockSize);
}

void rename_durably(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) throw file_error(last_error(), "move a file to", to);
  sync_folder(parent_folder(to));
}

void create_private_folder(const std::string& path) {
  const std::string folder = absolute_path(path);  // a closing slash would make lstat follow a link
  create_folder(parent_folder(folder));
  if (::mkdir(folder.c_str(), kPrivateFolder) == 0) return;
  FileStatus status{};
  if (errno != EEXIST || ::lstat(folder.c_str(), &status) != 0) {
    throw file_error(last_error(), "create the folder", folder);
  }
  if (S_ISLNK(status.st_mode)) throw not_private(folder, "it is a link");
  if (!S_ISDIR(status.st_mode)) throw not_private(folder, "it is a file");
  if (status.st_uid != ::geteuid()) throw not_private(folder, "it belongs to another user");
  // A folder in use, such as a home, keeps its mode: each file that we add is private by itself.
  if (list_folder(folder).empty()) {
    if (::chmod(folder.c_str(), kPrivateFolder) != 0) throw file_error(last_error(), "protect", folder);
  } else if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    throw not_private(folder, "other users can write to it");
  }
}

}  // namespace etwlens::os
