#pragma once

#include <string>
#include <utility>
#include <vector>

#include "decoder/base/byte_source.h"
#include "storage/os/handle.h"

// Paths are UTF-8. Failures throw Error: kNotFound, kForbidden, kDiskFull or kInternal.
namespace etwlens::os {

class TempFile;

// A run of zeros that takes no space in its file.
struct Hole {
  uint64_t from = 0;
  uint64_t to = 0;
};

// Any number of threads may read at once. The size is that at the time of opening.
class InputFile final : public ByteSource {
 public:
  explicit InputFile(std::string path) : handle_(std::move(path), Handle::Mode::kRead), size_(handle_.size()) {}
  // It never reads that file's holes, for which the system would fill its cache with zeros.
  explicit InputFile(const TempFile& file);

  const std::string& path() const { return handle_.path(); }
  uint64_t size() const override { return size_; }
  size_t read_at(uint64_t offset, MutableBytes into) const override;

 private:
  Handle handle_;
  uint64_t size_;
  std::vector<Hole> holes_;
};

// Starts empty, and does not buffer: what was appended can be read at once.
class OutputFile {
 public:
  explicit OutputFile(std::string path) : handle_(std::move(path), Handle::Mode::kCreate) {}

  const std::string& path() const { return handle_.path(); }
  uint64_t size() const { return size_; }
  void append(Bytes bytes);
  // The same, but long runs of zeros become holes.
  void append_sparsely(Bytes bytes);
  // In order. Of very many, it knows only the first.
  const std::vector<Hole>& holes() const { return holes_; }
  // Returns when the bytes would survive a power cut.
  void sync() { handle_.sync(); }
  void close() { handle_.close(); }

 private:
  void append_hole(uint64_t size);

  Handle handle_;
  uint64_t size_ = 0;
  std::vector<Hole> holes_;
};

// A file with a random name in `folder`, removed with this object unless it was kept. Read it with an InputFile.
class TempFile {
 public:
  explicit TempFile(const std::string& folder);
  TempFile(TempFile&& other) noexcept : file_(std::move(other.file_)), owned_(std::exchange(other.owned_, false)) {}
  TempFile& operator=(TempFile&&) = delete;
  ~TempFile();

  const std::string& path() const { return file_.path(); }
  uint64_t size() const { return file_.size(); }
  const std::vector<Hole>& holes() const { return file_.holes(); }
  void append(Bytes bytes) { file_.append_sparsely(bytes); }
  // Durably moves the file to `destination` on the same disk, replacing what is there.
  void keep_as(const std::string& destination);

 private:
  OutputFile file_;
  bool owned_ = true;
};

// Throws kTooLarge for a file of more than `limit` bytes.
ByteBuffer read_file(const std::string& path, uint64_t limit);
// After a crash the file holds the old content or the new, whole.
void write_file_atomically(const std::string& path, Bytes content);

}  // namespace etwlens::os
