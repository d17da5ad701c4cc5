#include "decoder/archive/gzip.h"

#include <new>

#include <fmt/core.h>
#include <zlib.h>

namespace etwlens::archive {
namespace {

constexpr size_t kStep = 256 << 10;
constexpr int kGzipOnly = 16 + MAX_WBITS;
constexpr size_t kMagicSize = 3;

class Inflater {
 public:
  explicit Inflater(const ByteSource& file) : file_(file) {
    if (inflateInit2(&stream_, kGzipOnly) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  bool done() const { return done_; }
  uint64_t consumed() const { return offset_ - stream_.avail_in; }

  // The next piece of output, which may be empty.
  Bytes step() {
    if (stream_.avail_in == 0) {
      stream_.next_in = input_.data();
      stream_.avail_in = static_cast<uInt>(file_.read_at(offset_, input_));
      offset_ += stream_.avail_in;
    }
    stream_.next_out = output_.data();
    stream_.avail_out = kStep;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_STREAM_END) {
      // As gzip does, ignore padding after the last member.
      done_ = detect(file_.read(consumed(), kMagicSize)) != Format::kGzip;
      inflateReset(&stream_);
    } else if (status != Z_OK) {
      fail(status);
    }
    return Bytes(output_).first(kStep - stream_.avail_out);
  }

 private:
  [[noreturn]] void fail(int status) const {
    throw Error(ErrorCode::kUnreadable,
                status == Z_BUF_ERROR ? fmt::format("The gzip file is cut off after {} bytes.", file_.size())
                                      : fmt::format("The gzip file is damaged before byte {}.", consumed()),
                "Copy or download the file again.");
  }

  const ByteSource& file_;
  z_stream stream_{};
  ByteBuffer input_ = ByteBuffer(kStep);
  ByteBuffer output_ = ByteBuffer(kStep);
  uint64_t offset_ = 0;
  bool done_ = false;
};

}  // namespace

uint64_t expand_gzip(const ByteSource& file, uint64_t limit, const Sink& sink, Progress& progress) {
  Inflater inflater(file);
  uint64_t size = 0;
  while (!inflater.done()) {
    const Bytes piece = inflater.step();
    size += piece.size();
    check_expanded_size(size, limit, "The gzip file");
    if (!piece.empty()) sink(piece);
    progress.report(inflater.consumed(), file.size());
  }
  return size;
}

}  // namespace etwlens::archive
