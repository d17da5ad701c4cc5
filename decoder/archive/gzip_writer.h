#pragma once

#include <memory>

#include "decoder/archive/archive.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's

namespace etwlens::archive {

// Packs a stream as gzip, for speed rather than size.
class GzipWriter {
 public:
  explicit GzipWriter(Sink sink);
  ~GzipWriter();

  void write(Bytes bytes);
  void finish();

 private:
  void pack(Bytes bytes, int flush);

  Sink sink_;
  std::unique_ptr<z_stream_s> stream_;
  ByteBuffer piece_ = ByteBuffer(kPieceSize);
};

}  // namespace etwlens::archive
