#include "decoder/archive/zip_writer.h"

#include <zlib.h>

#include "decoder/archive/zip_layout.h"

namespace etwlens::archive {
namespace {

constexpr uint16_t kZip64Version = 45;
constexpr uint16_t kFirstDosDate = 0x21;  // 1980-01-01
constexpr uint64_t kZip64EndBodySize = 44;

// What a local header and a directory entry share.
void write_description(ByteWriter& out, uint32_t crc, Bytes name, size_t zip64_values) {
  out.u16(kZip64Version).u16(zip::kUtf8Flag | zip::kDescriptorFlag).u16(zip::kStored).u16(0).u16(kFirstDosDate);
  out.u32(crc).u32(zip::kSeeZip64).u32(zip::kSeeZip64);
  out.u16(static_cast<uint16_t>(name.size())).u16(static_cast<uint16_t>(4 + 8 * zip64_values));
}

}  // namespace

void ZipWriter::add(std::string_view name, const ByteSource& content, Progress& progress) {
  const Bytes name_bytes = as_bytes(name.substr(0, UINT16_MAX));
  const uint64_t start = offset_;
  ByteWriter header;
  write_description(header.u32(zip::kLocalHeader), 0, name_bytes, 2);
  emit(header.bytes(name_bytes).u16(zip::kZip64Extra).u16(16).u64(0).u64(0).view());

  uint64_t size = 0;
  uint32_t crc = 0;
  ByteBuffer piece(kPieceSize);
  while (const size_t got = content.read_at(size, piece)) {
    crc = static_cast<uint32_t>(crc32(crc, piece.data(), static_cast<uInt>(got)));
    emit(Bytes(piece).first(got));
    size += got;
    progress.report(size, content.size());
  }
  emit(ByteWriter().u32(zip::kDataDescriptor).u32(crc).u64(size).u64(size).view());

  write_description(directory_.u32(zip::kDirectoryEntry).u16(kZip64Version), crc, name_bytes, 3);
  directory_.fill(10).u32(zip::kSeeZip64);  // no comment, disk number or attributes
  directory_.bytes(name_bytes).u16(zip::kZip64Extra).u16(24).u64(size).u64(size).u64(start);
  ++count_;
}

void ZipWriter::finish() {
  const uint64_t directory_start = offset_;
  emit(directory_.view());
  ByteWriter end;
  end.u32(zip::kZip64End).u64(kZip64EndBodySize).u16(kZip64Version).u16(kZip64Version).u32(0).u32(0);
  end.u64(count_).u64(count_).u64(directory_.size()).u64(directory_start);
  end.u32(zip::kZip64Locator).u32(0).u64(offset_).u32(1);
  end.u32(zip::kEnd).u32(0).u32(zip::kSeeZip64).u32(zip::kSeeZip64).u32(zip::kSeeZip64).u16(0);
  emit(end.view());
}

void ZipWriter::emit(Bytes bytes) {
  sink_(bytes);
  offset_ += bytes.size();
}

}  // namespace etwlens::archive
