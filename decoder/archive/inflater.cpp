#include "decoder/archive/inflater.h"

#include <algorithm>
#include <new>

#include <zlib.h>

namespace etwlens::archive {
namespace {

// The input starts small, since a zip file's members are mostly opened only for their first bytes.
constexpr size_t kFirstRead = 512;
constexpr size_t kLargestRead = 128 << 10;
constexpr int kGzipWindow = 16 + MAX_WBITS;

}  // namespace

Inflater::Inflater(const ByteSource& file, uint64_t offset, Wrapper wrapper)
    : file_(file), stream_(std::make_unique<z_stream>()), read_offset_(offset) {
  if (inflateInit2(stream_.get(), wrapper == Wrapper::kGzip ? kGzipWindow : -MAX_WBITS) != Z_OK) throw std::bad_alloc();
}

Inflater::~Inflater() {
  inflateEnd(stream_.get());
}

Bytes Inflater::step(MutableBytes into) {
  if (stream_->avail_in == 0) {
    input_.resize(std::clamp(2 * input_.size(), kFirstRead, kLargestRead));
    stream_->next_in = input_.data();
    stream_->avail_in = static_cast<uInt>(file_.read_at(read_offset_, input_));
    read_offset_ += stream_->avail_in;
  }
  stream_->next_out = into.data();
  stream_->avail_out = static_cast<uInt>(into.size());
  switch (inflate(stream_.get(), Z_NO_FLUSH)) {
    case Z_OK: break;
    case Z_STREAM_END: state_ = State::kEnded; break;
    case Z_BUF_ERROR: state_ = State::kCutOff; break;
    default: state_ = State::kDamaged;
  }
  return into.first(into.size() - stream_->avail_out);
}

void Inflater::restart() {
  inflateReset(stream_.get());
  state_ = State::kRunning;
}

uint64_t Inflater::offset() const {
  return read_offset_ - stream_->avail_in;
}

}  // namespace etwlens::archive
