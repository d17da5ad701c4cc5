#pragma once

#include <string_view>
#include <utility>

#include "decoder/archive/archive.h"
#include "decoder/base/byte_source.h"
#include "decoder/base/byte_writer.h"
#include "decoder/base/progress.h"

namespace etwlens::archive {

// Writes a zip64 file front to back. Members are stored as they are, since it only crosses the loopback interface.
class ZipWriter {
 public:
  explicit ZipWriter(Sink sink) : sink_(std::move(sink)) {}

  void add(std::string_view name, const ByteSource& content, Progress& progress);
  void finish();

 private:
  void emit(Bytes bytes);

  Sink sink_;
  uint64_t offset_ = 0;
  uint64_t count_ = 0;
  ByteWriter directory_;
};

}  // namespace etwlens::archive
