#pragma once

#include <memory>

#include "decoder/base/byte_source.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's

namespace etwlens::archive {

// Expands one Deflate stream that starts somewhere in a file.
class Inflater {
 public:
  enum class Wrapper { kNone, kGzip };
  enum class State { kRunning, kEnded, kCutOff, kDamaged };

  Inflater(const ByteSource& file, uint64_t offset, Wrapper wrapper);
  ~Inflater();

  // Writes the next output to the front of `into` and returns that part. It may be empty before the end.
  Bytes step(MutableBytes into);
  // Goes on with a stream that follows the one that has ended.
  void restart();

  State state() const { return state_; }
  // Of the first byte of input that is not used yet.
  uint64_t offset() const;

 private:
  const ByteSource& file_;
  std::unique_ptr<z_stream_s> stream_;
  ByteBuffer input_;
  uint64_t read_offset_;
  State state_ = State::kRunning;
};

}  // namespace etwlens::archive
