#pragma once

#include "decoder/base/byte_source.h"

namespace etwlens::etl {

// Expands plain XPRESS (MS-XCA, LZ77 without Huffman coding) piece by piece, so that neither side need fit in memory.
class XpressStream {
 public:
  // How far back a match reaches.
  static constexpr size_t kHistory = 8192;
  // Copies are wide, so this many bytes past the asked end may be overwritten.
  static constexpr size_t kSlack = 64;

  explicit XpressStream(const ByteSource& source) : source_(&source) {}

  // Starts on the stream of `size` bytes at `offset`.
  void open(uint64_t offset, uint64_t size);

  // Fills `window` from `from` to `to` and returns where it stopped: short of `to` only if the stream ended or is
  // damaged. What lies before `from` must be the latest output, kHistory bytes or all of it.
  size_t expand(uint8_t* window, size_t from, size_t to);

 private:
  // What carries over from one token to the next.
  struct State {
    uint64_t flags = 0;  // the unused bits at the top, then a single 1 that marks their end
    int nibble = -1;     // the unused half of a length byte
    size_t distance = 0;
    size_t length = 0;  // what is left of the current match
  };

  bool refill();
  uint8_t* expand_tokens(const uint8_t* window, uint8_t* out, const uint8_t* out_end);

  const ByteSource* source_;
  uint64_t offset_ = 0;  // of the first byte not yet in input_
  uint64_t unread_ = 0;
  ByteBuffer input_;
  size_t position_ = 0;
  size_t filled_ = 0;
  State state_;
  bool damaged_ = false;
};

}  // namespace etwlens::etl
