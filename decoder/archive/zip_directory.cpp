#include "decoder/archive/zip_directory.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "decoder/archive/zip_layout.h"
#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens::archive {
namespace {

constexpr std::string_view kSubject = "The directory of the zip file";
constexpr size_t kEndSize = 22;
constexpr size_t kZip64LocatorSize = 20;
constexpr size_t kZip64EndSize = 56;
constexpr size_t kMaxCommentSize = 0xFFFF;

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

[[noreturn]] void refuse(const std::string& detail) {
  throw Error(ErrorCode::kUnreadable, detail, "Copy the file again, or pack the trace into one new zip file.");
}

void expect(ByteCursor& cursor, uint32_t signature) {
  if (cursor.u32() != signature) refuse(fmt::format("{} is damaged.", kSubject));
}

struct DirectoryPlace {
  uint32_t disk = 0;
  uint64_t size = 0;
  uint64_t offset = 0;
};

DirectoryPlace read_zip64_end(const ByteSource& file, uint64_t offset) {
  const ByteBuffer bytes = file.read(offset, kZip64EndSize);
  ByteCursor end(bytes, kSubject);
  expect(end, zip::kZip64End);
  end.skip(12);  // its size, versions
  const uint32_t disk = end.u32();
  end.skip(20);  // the directory's disk, counts
  return {.disk = disk, .size = end.u64(), .offset = end.u64()};
}

// Only a comment may follow the end record.
DirectoryPlace find_directory(const ByteSource& file) {
  const uint64_t tail_size = std::min<uint64_t>(file.size(), kZip64LocatorSize + kEndSize + kMaxCommentSize);
  const ByteBuffer tail = file.read(file.size() - tail_size, tail_size);
  for (size_t after = tail.size(); after >= kEndSize; --after) {
    const size_t at = after - kEndSize;
    if (load<uint32_t>(&tail[at]) != zip::kEnd) continue;
    if (at >= kZip64LocatorSize && load<uint32_t>(&tail[at - kZip64LocatorSize]) == zip::kZip64Locator) {
      return read_zip64_end(file, load<uint64_t>(&tail[at - kZip64LocatorSize + 8]));
    }
    return {load<uint16_t>(&tail[at + 4]), load<uint32_t>(&tail[at + 12]), load<uint32_t>(&tail[at + 16])};
  }
  refuse("The zip file has no directory: it is cut off, or one part of a split archive.");
}

Bytes find_extra_field(Bytes fields, uint16_t wanted) {
  for (ByteCursor cursor(fields, kSubject); cursor.remaining() >= 2 * sizeof(uint16_t);) {
    const uint16_t tag = cursor.u16();
    const size_t size = cursor.u16();
    const Bytes data = cursor.take(std::min(size, cursor.remaining()));
    if (tag == wanted) return data;
  }
  return {};
}

ZipMember read_entry(ByteCursor& cursor) {
  ZipMember member;
  expect(cursor, zip::kDirectoryEntry);
  cursor.skip(4);  // versions
  member.encrypted = (cursor.u16() & zip::kEncryptedFlag) != 0;
  member.method = cursor.u16();
  cursor.skip(4);  // date
  member.crc = cursor.u32();
  uint64_t packed_size = cursor.u32();
  member.size = cursor.u32();
  const uint16_t name_size = cursor.u16();
  const uint16_t extra_size = cursor.u16();
  const uint16_t comment_size = cursor.u16();
  cursor.skip(8);  // disk, attributes
  member.header_offset = cursor.u32();
  member.name = decode_name(std::string(as_text(cursor.take(name_size))));
  ByteCursor wide(find_extra_field(cursor.take(extra_size), zip::kZip64Extra), kSubject);
  for (uint64_t* value : {&member.size, &packed_size, &member.header_offset}) {
    if (*value == zip::kSeeZip64) *value = wide.u64();
  }
  cursor.skip(comment_size);
  return member;
}

void check_count(bool is_within_limit) {
  if (is_within_limit) return;
  throw Error(ErrorCode::kTooLarge,
              fmt::format("The zip file lists too many members (the limit is {}).", kMaxZipMembers),
              "Pack only the trace's files.");
}

}  // namespace

bool ZipMember::is_readable() const {
  return !encrypted && (method == zip::kStored || method == zip::kDeflated);
}

std::vector<ZipMember> read_zip_directory(const ByteSource& file) {
  const DirectoryPlace place = find_directory(file);
  if (place.disk != 0) refuse("The zip file is one part of a split archive.");
  if (place.offset > file.size() || place.size > file.size() - place.offset) {
    refuse(fmt::format("{} is damaged.", kSubject));
  }
  check_count(place.size <= kMaxZipDirectorySize);
  const ByteBuffer directory = file.read(place.offset, place.size);
  std::vector<ZipMember> members;
  for (ByteCursor cursor(directory, kSubject); !cursor.at_end();) {
    ZipMember member = read_entry(cursor);
    if (!member.name.ends_with('/')) members.push_back(std::move(member));
    check_count(members.size() <= kMaxZipMembers);
  }
  return members;
}

}  // namespace etwlens::archive
