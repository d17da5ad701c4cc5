#include "decoder/archive/gzip_writer.h"

#include <algorithm>
#include <new>
#include <utility>

#include <zlib.h>

namespace etwlens::archive {

GzipWriter::GzipWriter(Sink sink) : sink_(std::move(sink)), stream_(std::make_unique<z_stream>()) {
  constexpr int kWindow = 16 + MAX_WBITS;  // with gzip's wrapper
  if (deflateInit2(stream_.get(), Z_BEST_SPEED, Z_DEFLATED, kWindow, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

GzipWriter::~GzipWriter() {
  deflateEnd(stream_.get());
}

void GzipWriter::write(Bytes bytes) {
  for (size_t done = 0; done < bytes.size(); done += kPieceSize) {
    pack(bytes.subspan(done, std::min(kPieceSize, bytes.size() - done)), Z_NO_FLUSH);
  }
}

void GzipWriter::finish() {
  pack({}, Z_FINISH);
}

void GzipWriter::pack(Bytes bytes, int flush) {
  stream_->next_in = const_cast<Bytef*>(bytes.data());  // NOLINT(*-const-cast): zlib only reads it
  stream_->avail_in = static_cast<uInt>(bytes.size());
  do {
    stream_->next_out = piece_.data();
    stream_->avail_out = static_cast<uInt>(piece_.size());
    deflate(stream_.get(), flush);
    if (const size_t size = piece_.size() - stream_->avail_out; size != 0) sink_(Bytes(piece_).first(size));
  } while (stream_->avail_out == 0);
}

}  // namespace etwlens::archive
