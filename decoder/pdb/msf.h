#pragma once

#include <string>
#include <vector>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_source.h"

namespace etwlens::pdb {

constexpr std::string_view kPdbSubject = "The PDB";

// Throws Error(kUnreadable). `problem` completes "The PDB is damaged: ".
[[noreturn]] void damaged(std::string_view problem);

// One of the files within a PDB. It borrows from its Msf.
class Stream final : public ByteSource {
 public:
  Stream(const ByteSource& file, uint32_t block_size, std::span<const uint32_t> blocks, uint32_t size)
      : file_(&file), block_size_(block_size), blocks_(blocks), size_(size) {}

  uint64_t size() const override { return size_; }
  size_t read_at(uint64_t offset, MutableBytes into) const override;

  // These three throw Error(kUnreadable) unless all of it is there.
  ByteBuffer part(uint64_t offset, uint64_t size) const;

  template <typename T>
  T value(uint64_t offset) const {
    return load<T>(part(offset, sizeof(T)).data());
  }

  template <typename T>
  std::vector<T> array(uint64_t offset, uint64_t size_in_bytes) const {
    require(offset, size_in_bytes);
    std::vector<T> values(size_in_bytes / sizeof(T));
    read_at(offset, {reinterpret_cast<uint8_t*>(values.data()), values.size() * sizeof(T)});
    return values;
  }

 private:
  void require(uint64_t offset, uint64_t size) const;

  const ByteSource* file_;
  uint32_t block_size_;
  std::span<const uint32_t> blocks_;
  uint32_t size_;
};

// The container: numbered streams, each scattered over blocks. It borrows the file and holds only the directory.
class Msf {
 public:
  // Throws Error(kUnreadable).
  explicit Msf(const ByteSource& file);
  Msf(const Msf&) = delete;
  Msf& operator=(const Msf&) = delete;

  // Empty if there is no such stream.
  Stream stream(uint32_t number) const;

 private:
  struct Entry {
    uint32_t size;
    std::span<const uint32_t> blocks;
  };

  uint32_t blocks_for(uint64_t size) const { return static_cast<uint32_t>((size + block_size_ - 1) / block_size_); }
  void list_streams();

  const ByteSource& file_;
  uint32_t block_size_ = 0;
  std::vector<uint32_t> directory_;
  std::vector<Entry> streams_;
};

}  // namespace etwlens::pdb
