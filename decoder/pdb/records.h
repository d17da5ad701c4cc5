#pragma once

#include "decoder/pdb/codeview.h"
#include "decoder/pdb/msf.h"

namespace etwlens::pdb {

// A symbol or a type.
struct Record {
  static constexpr size_t kHeadSize = 4;

  uint16_t kind = 0;
  Bytes body;

  SymbolKind symbol() const { return static_cast<SymbolKind>(kind); }
  Leaf leaf() const { return static_cast<Leaf>(kind); }
  size_t size() const { return kHeadSize + body.size(); }
  ByteCursor cursor() const { return {body, kPdbSubject}; }
};

Record read_record(ByteCursor& cursor);
// Text up to a zero, as it is stored.
std::string_view read_name(ByteCursor& cursor);

// Reads records from a stream that is too large to hold, through a window. For one thread.
class RecordReader {
 public:
  static constexpr size_t kForOne = 512;
  static constexpr size_t kForMany = 256 << 10;

  RecordReader(Stream stream, size_t window_size) : stream_(std::move(stream)), window_size_(window_size) {}

  // It is valid until the next call. Throws Error(kUnreadable).
  Record at(uint64_t offset);

 private:
  Bytes view(uint64_t offset, size_t size);

  Stream stream_;
  size_t window_size_;
  uint64_t window_offset_ = 0;
  ByteBuffer window_;
};

}  // namespace etwlens::pdb
