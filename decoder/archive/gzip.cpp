#include "decoder/archive/gzip.h"

#include <fmt/core.h>

#include "decoder/archive/inflater.h"

namespace etwlens::archive {
namespace {

constexpr size_t kMagicSize = 3;

}  // namespace

uint64_t expand_gzip(const ByteSource& file, uint64_t limit, const Sink& sink, Progress& progress) {
  using State = Inflater::State;
  Inflater inflater(file, 0, Inflater::Wrapper::kGzip);
  ByteBuffer output(kPieceSize);
  uint64_t size = 0;
  while (inflater.state() == State::kRunning) {
    const Bytes piece = inflater.step(output);
    size += piece.size();
    check_expanded_size(size, limit, "The gzip file");
    if (!piece.empty()) sink(piece);
    progress.report(inflater.offset(), file.size());
    // As gzip does, take what follows for padding unless it is another member.
    if (inflater.state() == State::kEnded && detect(file.read(inflater.offset(), kMagicSize)) == Format::kGzip) {
      inflater.restart();
    }
  }
  if (inflater.state() == State::kEnded) return size;
  throw Error(ErrorCode::kUnreadable,
              inflater.state() == State::kCutOff
                  ? fmt::format("The gzip file is cut off after {} bytes.", file.size())
                  : fmt::format("The gzip file is damaged before byte {}.", inflater.offset()),
              "Copy or download the file again.");
}

}  // namespace etwlens::archive
