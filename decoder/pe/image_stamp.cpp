#include "decoder/pe/image_stamp.h"

#include <algorithm>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/error.h"
#include "decoder/pe/layout.h"

namespace etwlens::pe {
namespace {

constexpr std::string_view kStampSubject = "The PE image";
constexpr size_t kChecksumOffset = 64;  // within the optional header
constexpr size_t kDirectorySize = 8;
constexpr size_t kMaxDebugEntries = 64;
constexpr uint32_t kMaxCodeViewBytes = 4096;

template <typename T>
T read_value(const ByteSource& file, uint64_t offset) {
  return ByteCursor(file.read(offset, sizeof(T)), kStampSubject).read<T>();
}

ByteBuffer read_debug_directory(const ByteSource& file, Bytes optional_header, Bytes section_table) {
  ByteCursor header(optional_header, kStampSubject);
  header.seek(header.u16() == kOptionalMagic64 ? kDirectoryCountOffset64 : kDirectoryCountOffset32);
  if (header.u32() <= kDebugDirectory) return {};
  header.skip(kDebugDirectory * kDirectorySize);
  const uint32_t rva = header.u32();
  const uint64_t size = std::min<uint64_t>(header.u32(), kMaxDebugEntries * sizeof(DebugEntry));
  for (ByteCursor sections(section_table, kStampSubject); !sections.at_end();) {
    const auto section = sections.read<SectionHeader>();
    if (rva >= section.rva && rva - section.rva < section.file_size) {
      return file.read(uint64_t{section.file_offset} + (rva - section.rva), size);
    }
  }
  return {};
}

std::optional<ImageStamp::Pdb> find_pdb(const ByteSource& file, Bytes debug_directory) {
  for (ByteCursor entries(debug_directory, kStampSubject); entries.remaining() >= sizeof(DebugEntry);) {
    const auto entry = entries.read<DebugEntry>();
    if (entry.type != kCodeViewDebugType) continue;
    if (auto pdb = read_codeview(file.read(entry.file_offset, std::min(entry.size, kMaxCodeViewBytes)))) return pdb;
  }
  return std::nullopt;
}

std::optional<ImageStamp> read_stamp(const ByteSource& file) {
  if (read_value<uint16_t>(file, 0) != kDosMagic) return std::nullopt;
  uint64_t offset = read_value<uint32_t>(file, kSignaturePointerOffset);
  if (read_value<uint32_t>(file, offset) != kSignature) return std::nullopt;
  offset += sizeof(kSignature);
  const auto header = read_value<FileHeader>(file, offset);
  offset += sizeof(FileHeader);
  const ByteBuffer optional_header = file.read(offset, header.optional_header_size);
  const ByteBuffer sections =
      file.read(offset + header.optional_header_size, header.section_count * sizeof(SectionHeader));

  ByteCursor cursor(optional_header, kStampSubject);
  const uint16_t magic = cursor.u16();
  if (magic != kOptionalMagic32 && magic != kOptionalMagic64) return std::nullopt;
  ImageStamp stamp{.time_stamp = header.timestamp};
  cursor.seek(kSizeOfImageOffset);
  stamp.size = cursor.u32();
  cursor.seek(kChecksumOffset);
  stamp.checksum = cursor.u32();
  stamp.pdb = find_pdb(file, read_debug_directory(file, optional_header, sections));
  return stamp;
}

}  // namespace

std::optional<ImageStamp::Pdb> read_codeview(Bytes record) {
  ByteCursor cursor(record, kStampSubject);
  if (record.size() < sizeof(Guid) + 2 * sizeof(uint32_t) || cursor.u32() != kCodeViewMagic) return std::nullopt;
  return ImageStamp::Pdb{cursor.read<Guid>(), cursor.u32(), cursor.narrow_string()};
}

std::optional<ImageStamp> read_image_stamp(const ByteSource& file) {
  try {
    return read_stamp(file);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace etwlens::pe
