#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "decoder/base/bytes.h"

namespace etwlens::os {

// An open file: a descriptor or a Windows handle. Every failure throws an Error that names the path.
class Handle {
 public:
  enum class Mode {
    kRead,    // a regular file, which others may go on writing
    kCreate,  // an empty file that only its owner can read, in place of any earlier one
    kLock,    // as the only holder; throws kConflict if there is another
  };

  Handle(std::string path, Mode mode);
  Handle(Handle&& other) noexcept : path_(std::move(other.path_)), native_(std::exchange(other.native_, kClosed)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(path_, other.path_);
    std::swap(native_, other.native_);
    return *this;
  }
  ~Handle() { close(); }

  const std::string& path() const { return path_; }
  uint64_t size() const;
  // Each may move fewer bytes than asked. A read gives 0 only at the end.
  size_t read_some(uint64_t offset, MutableBytes into) const;
  size_t write_some(Bytes bytes) const;
  // Lengthens the file to `size` with zeros, which take no space where the file system can help it, and writes on
  // there.
  void extend(uint64_t size) const;
  void sync() const;
  void close() noexcept;

 private:
  static constexpr intptr_t kClosed = -1;

  std::string path_;
  intptr_t native_ = kClosed;
};

}  // namespace etwlens::os
