#include "decoder/archive/zip_reader.h"

#include <algorithm>
#include <exception>
#include <utility>

#include <fmt/core.h>
#include <minizip/unzip.h>

#include "decoder/base/byte_writer.h"
#include "decoder/base/text.h"

namespace etwlens::archive {
namespace {

constexpr size_t kStep = 256 << 10;
constexpr size_t kMaxNameSize = 1024;
constexpr uint16_t kStored = 0;
constexpr uint16_t kAesMethod = 99;
constexpr unsigned kEncryptedFlag = 1;

// The upper half of code page 437, which a name is in unless it is UTF-8.
constexpr std::u16string_view kCodePage437 =
    u"ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐"
    u"└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00A0";
static_assert(kCodePage437.size() == 128);

std::string decode_name(std::string name) {
  // PowerShell 5 parts folders with backslashes.
  std::replace(name.begin(), name.end(), '\\', '/');
  if (is_utf8(name)) return name;
  ByteWriter utf16;
  for (const uint8_t byte : as_bytes(name)) utf16.u16(byte < 0x80 ? byte : kCodePage437[byte - 0x80]);
  return utf16_to_utf8(utf16.view());
}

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

// A ByteSource as minizip's file. An exception must not unwind through C, so it waits here.
struct Stream {
  const ByteSource* source = nullptr;
  uint64_t position = 0;
  std::exception_ptr failure;

  static Stream& of(voidpf stream) { return *static_cast<Stream*>(stream); }

  static uLong read(voidpf /*opaque*/, voidpf handle, void* into, uLong size) {
    Stream& stream = of(handle);
    try {
      if (stream.position >= stream.source->size()) return 0;
      const size_t got = stream.source->read_at(stream.position, {static_cast<uint8_t*>(into), size});
      stream.position += got;
      return static_cast<uLong>(got);
    } catch (...) {
      stream.failure = std::current_exception();
      return 0;
    }
  }

  static long seek(voidpf /*opaque*/, voidpf handle, ZPOS64_T offset, int origin) {  // NOLINT(google-runtime-int)
    Stream& stream = of(handle);
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += stream.position;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += stream.source->size();
    stream.position = offset;
    return 0;
  }

  zlib_filefunc64_def functions() {
    zlib_filefunc64_def table{};
    table.zopen64_file = [](voidpf opaque, const void*, int) { return opaque; };
    table.zread_file = read;
    table.ztell64_file = [](voidpf, voidpf handle) -> ZPOS64_T { return of(handle).position; };
    table.zseek64_file = seek;
    table.zclose_file = table.zerror_file = [](voidpf, voidpf) { return 0; };
    table.opaque = this;
    return table;
  }
};

}  // namespace

class ZipReader::Archive {
 public:
  explicit Archive(const ByteSource& file) : stream_{&file} {
    zlib_filefunc64_def functions = stream_.functions();
    handle_.reset(unzOpen2_64("", &functions));
    require(handle_ != nullptr, "The zip file has no directory: it is cut off, empty, or one part of a split archive.");
  }

  std::vector<ZipMember> list() {
    std::vector<ZipMember> members;
    size_t count = 0;
    for (int status = unzGoToFirstFile(handle_.get()); status != UNZ_END_OF_LIST_OF_FILE;
         status = unzGoToNextFile(handle_.get())) {
      require(status == UNZ_OK, kBadDirectory);
      if (++count > kMaxZipMembers) {
        throw Error(ErrorCode::kTooLarge, fmt::format("The zip file has more than {} members.", kMaxZipMembers),
                    "Pack only the trace's files.");
      }
      ZipMember member = current_member();
      if (!member.name.ends_with('/')) members.push_back(std::move(member));
    }
    return members;
  }

  void open(const ZipMember& member) {
    check_readable(member);
    damage_ = fmt::format("{} in the zip file is damaged.", member.name);
    const unz64_file_pos place{member.directory_offset, member.number};
    require(unzGoToFilePos64(handle_.get(), &place) == UNZ_OK && unzOpenCurrentFile(handle_.get()) == UNZ_OK, damage_);
  }

  // Fills all of `into`.
  void read(MutableBytes into) {
    const int got = unzReadCurrentFile(handle_.get(), into.data(), static_cast<unsigned>(into.size()));
    require(std::cmp_equal(got, into.size()), damage_);
  }

  // After the last byte, this tests the checksum.
  void close() { require(unzCloseCurrentFile(handle_.get()) == UNZ_OK, damage_); }

 private:
  static constexpr std::string_view kBadDirectory = "The directory of the zip file is damaged.";

  struct Closer {
    void operator()(unzFile handle) const { unzClose(handle); }
  };

  ZipMember current_member() {
    unz_file_info64 info{};
    unz64_file_pos place{};
    std::string name(kMaxNameSize, '\0');
    require(
        unzGetCurrentFileInfo64(handle_.get(), &info, name.data(), kMaxNameSize, nullptr, 0, nullptr, 0) == UNZ_OK &&
            unzGetFilePos64(handle_.get(), &place) == UNZ_OK,
        kBadDirectory);
    name.resize(std::min<size_t>(info.size_filename, kMaxNameSize));
    const auto method = static_cast<uint16_t>(info.compression_method);
    return {.name = decode_name(std::move(name)),
            .size = info.uncompressed_size,
            .encrypted = (info.flag & kEncryptedFlag) != 0 || method == kAesMethod,
            .method = method,
            .directory_offset = place.pos_in_zip_directory,
            .number = place.num_of_file};
  }

  void require(bool succeeded, std::string_view detail) const {
    if (stream_.failure) std::rethrow_exception(stream_.failure);
    if (!succeeded) throw Error(ErrorCode::kUnreadable, std::string(detail), "Copy or pack the file again.");
  }

  Stream stream_;
  std::unique_ptr<std::remove_pointer_t<unzFile>, Closer> handle_;
  std::string damage_;  // the message for the open member
};

bool ZipMember::is_readable() const {
  return !encrypted && (method == kStored || method == Z_DEFLATED);
}

ZipReader::ZipReader(const ByteSource& file) : archive_(std::make_unique<Archive>(file)), members_(archive_->list()) {}

ZipReader::~ZipReader() = default;

ByteBuffer ZipReader::head(const ZipMember& member, size_t count) {
  archive_->open(member);
  ByteBuffer bytes(std::min<uint64_t>(count, member.size));
  if (!bytes.empty()) archive_->read(bytes);
  return bytes;
}

void ZipReader::expand(const ZipMember& member, uint64_t limit, const Sink& sink, Progress& progress) {
  check_expanded_size(member.size, limit, member.name);
  archive_->open(member);
  ByteBuffer piece;
  for (uint64_t done = 0; done < member.size; done += piece.size()) {
    piece.resize(std::min<uint64_t>(kStep, member.size - done));
    archive_->read(piece);
    sink(piece);
    progress.report(done + piece.size(), member.size);
  }
  archive_->close();
}

}  // namespace etwlens::archive
