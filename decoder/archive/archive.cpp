#include "decoder/archive/archive.h"

#include <array>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/units.h"

namespace etwlens::archive {
namespace {

using namespace std::string_view_literals;

struct Mark {
  std::string_view name;
  std::string_view bytes;
  size_t offset = 0;
};

constexpr std::array kOtherArchives = {
    Mark{"7z", "7z\xBC\xAF\x27\x1C"}, Mark{"cab", "MSCF\0\0\0\0"sv},    Mark{"rar", "Rar!\x1A\x07"},
    Mark{"xz", "\xFD\x37zXZ\0"sv},    Mark{"zstd", "\x28\xB5\x2F\xFD"}, Mark{"bzip2", "1AY&SY", 4},
    Mark{"tar", "ustar\0"sv, 257},    Mark{"tar", "ustar  \0"sv, 257},
};

}  // namespace

Format detect(Bytes head) {
  const std::string_view text = as_text(head);
  if (text.starts_with("\x1F\x8B\x08")) return Format::kGzip;
  // A member, the end record of an empty archive, or the mark of a split one.
  const bool is_zip = text.starts_with("PK\3\4") || text.starts_with("PK\5\6") || text.starts_with("PK\7\x08");
  return is_zip ? Format::kZip : Format::kNone;
}

void refuse_other_archive(Bytes head) {
  for (const Mark& mark : kOtherArchives) {
    if (head.size() < mark.offset || !as_text(head).substr(mark.offset).starts_with(mark.bytes)) continue;
    throw Error(ErrorCode::kUnreadable,
                fmt::format("The file is in {} format, and only gzip and zip can be unpacked.", mark.name),
                "Unpack it first, then send the trace as it is or in a zip file.");
  }
}

void check_expanded_size(uint64_t size, uint64_t limit, std::string_view subject) {
  if (size <= limit) return;
  throw Error(
      ErrorCode::kTooLarge,
      fmt::format("{} expands to more than the limit of {}.", subject, readable_bytes(static_cast<int64_t>(limit))),
      "Import a shorter trace.");
}

}  // namespace etwlens::archive
