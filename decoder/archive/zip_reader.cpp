#include "decoder/archive/zip_reader.h"

#include <algorithm>
#include <optional>

#include <fmt/core.h>
#include <zlib.h>

#include "decoder/archive/inflater.h"
#include "decoder/archive/zip_layout.h"

namespace etwlens::archive {
namespace {

// The header ends with the sizes of the name and the extra field, which follow it.
constexpr size_t kLocalHeaderSize = 30;

std::string method_name(uint16_t method) {
  switch (method) {
    case 9: return "Deflate64";
    case 12: return "bzip2";
    case 14: return "LZMA";
    case 93: return "zstd";
    case 95: return "xz";
    case 98: return "PPMd";
    default: return fmt::format("method {}", method);
  }
}

void check_readable(const ZipMember& member) {
  if (member.is_readable()) return;
  throw Error(ErrorCode::kUnreadable,
              member.encrypted ? fmt::format("{} in the zip file is encrypted.", member.name)
                               : fmt::format("{} in the zip file is packed with {}, and only Deflate can be read.",
                                             member.name, method_name(member.method)),
              "Unpack the zip file first, then send the trace itself.");
}

// One member's expanded bytes, front to back.
class MemberStream {
 public:
  MemberStream(const ByteSource& file, const ZipMember& member) : file_(file), member_(member) {
    check_readable(member);
    const ByteBuffer header = file.read(member.header_offset, kLocalHeaderSize);
    require(header.size() == kLocalHeaderSize && load<uint32_t>(header.data()) == zip::kLocalHeader);
    offset_ = member.header_offset + kLocalHeaderSize + load<uint16_t>(&header[kLocalHeaderSize - 4]) +
              load<uint16_t>(&header[kLocalHeaderSize - 2]);
    if (member.method == zip::kDeflated) inflater_.emplace(file, offset_, Inflater::Wrapper::kNone);
  }

  void fill(MutableBytes into) {
    if (!inflater_) {
      require(file_.read_at(offset_, into) == into.size());
      offset_ += into.size();
      return;
    }
    const uint64_t start = inflater_->offset();
    for (MutableBytes rest = into; !rest.empty(); rest = rest.subspan(inflater_->step(rest).size())) {
      // Empty blocks could go on without end, but no real packer makes data much larger.
      require(inflater_->state() == Inflater::State::kRunning &&
              inflater_->offset() - start <= 2 * into.size() + kSlack);
    }
  }

  void require(bool is_sound) const {
    if (is_sound) return;
    throw Error(ErrorCode::kUnreadable, fmt::format("{} in the zip file is damaged.", member_.name),
                "Copy or pack the file again.");
  }

 private:
  static constexpr size_t kSlack = 4096;

  const ByteSource& file_;
  const ZipMember& member_;
  uint64_t offset_ = 0;
  std::optional<Inflater> inflater_;
};

}  // namespace

ByteBuffer ZipReader::head(const ZipMember& member, size_t count) const {
  ByteBuffer bytes(std::min<uint64_t>(count, member.size));
  MemberStream(*file_, member).fill(bytes);
  return bytes;
}

void ZipReader::expand(const ZipMember& member, uint64_t limit, const Sink& sink, Progress& progress) const {
  check_expanded_size(member.size, limit, member.name);
  MemberStream stream(*file_, member);
  ByteBuffer piece;
  uLong crc = 0;
  for (uint64_t done = 0; done < member.size; done += piece.size()) {
    piece.resize(std::min<uint64_t>(kPieceSize, member.size - done));
    stream.fill(piece);
    crc = crc32(crc, piece.data(), static_cast<uInt>(piece.size()));
    sink(piece);
    progress.report(done + piece.size(), member.size);
  }
  stream.require(crc == member.crc);
}

}  // namespace etwlens::archive
