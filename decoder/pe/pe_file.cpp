#include "decoder/pe/pe_file.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/ascii.h"
#include "decoder/base/byte_cursor.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/pe/image_stamp.h"
#include "decoder/pe/layout.h"

namespace etwlens::pe {
namespace {

constexpr std::string_view kSubject = "The PE image";
constexpr size_t kMaxSectionCount = 256;  // each lookup goes through them all
constexpr size_t kMaxStringBytes = 8192;

[[noreturn]] void refuse(const std::string& detail) {
  throw Error(ErrorCode::kUnreadable, detail, "Use the whole .exe, .dll or .sys file as it lies on disk.");
}

Bytes clipped(Bytes bytes, size_t offset, size_t size) {
  if (offset >= bytes.size()) return {};
  return bytes.subspan(offset, std::min(size, bytes.size() - offset));
}

}  // namespace

bool looks_like_pe(Bytes file) {
  if (file.size() < kDosHeaderSize || load<uint16_t>(file.data()) != kDosMagic) return false;
  const Bytes signature = clipped(file, load<uint32_t>(&file[kSignaturePointerOffset]), sizeof(kSignature));
  return signature.size() == sizeof(kSignature) && load<uint32_t>(signature.data()) == kSignature;
}

bool is_kernel_file(std::string_view name) {
  const std::string lower = to_lower_ascii(name);
  return lower == "ntoskrnl.exe" || lower.starts_with("ntkr");
}

std::string image_key(uint32_t timestamp, uint32_t size_of_image) {
  return fmt::format("{:08X}{:x}", timestamp, size_of_image);
}

std::string pdb_key(const Guid& guid, uint32_t age) {
  std::string key;
  for (const char digit : guid.to_string()) {
    if (digit != '-') key += upper_ascii(digit);
  }
  return fmt::format("{}{:X}", key, age);
}

PeFile::PeFile(Bytes file) : file_(file) {
  if (!looks_like_pe(file)) refuse("The file is not a PE image.");
  ByteCursor cursor(file, kSubject);
  cursor.seek(load<uint32_t>(&file[kSignaturePointerOffset]) + uint64_t{sizeof(kSignature)});
  const auto header = cursor.read<FileHeader>();
  machine_ = header.machine;
  timestamp_ = header.timestamp;
  if (header.section_count > kMaxSectionCount) {
    refuse(fmt::format("The PE image has more than {} sections.", kMaxSectionCount));
  }
  read_optional_header(cursor.take(header.optional_header_size));
  read_sections(cursor.take(header.section_count * sizeof(SectionHeader)));
}

void PeFile::read_optional_header(Bytes header) {
  ByteCursor cursor(header, kSubject);
  const uint16_t magic = cursor.u16();
  if (magic != kOptionalMagic32 && magic != kOptionalMagic64) refuse("The PE image is neither 32-bit nor 64-bit.");
  is_64_bit_ = magic == kOptionalMagic64;
  cursor.seek(is_64_bit_ ? kImageBaseOffset64 : kImageBaseOffset32);
  preferred_base_ = cursor.pointer(is_64_bit_ ? 8 : 4);
  cursor.seek(kSizeOfImageOffset);
  size_of_image_ = cursor.u32();
  if (size_of_image_ == 0) refuse("The PE image gives its size as zero.");
  cursor.seek(is_64_bit_ ? kDirectoryCountOffset64 : kDirectoryCountOffset32);
  const size_t count = std::min<size_t>(cursor.u32(), kDirectoryCount);
  while (directories_.size() < count && cursor.remaining() >= sizeof(Directory)) {
    directories_.push_back(cursor.read<Directory>());
  }
}

void PeFile::read_sections(Bytes table) {
  for (ByteCursor cursor(table, kSubject); !cursor.at_end();) {
    const auto header = cursor.read<SectionHeader>();
    // Old linkers leave the virtual size zero.
    const uint32_t size = header.virtual_size == 0 ? header.file_size : std::min(header.virtual_size, header.file_size);
    const Bytes bytes = clipped(file_, header.file_offset, size);
    if (bytes.size() < size) refuse("The PE image is cut short: a section ends after the end of the file.");
    if (uint64_t{header.rva} + size > size_of_image_) refuse("A section of the PE image lies outside the image.");
    sections_.push_back({header.rva, bytes, (header.characteristics & kSectionExecutable) != 0});
  }
}

Bytes PeFile::at_rva(uint32_t rva) const {
  for (const Section& section : sections_) {
    if (rva >= section.rva && rva - section.rva < section.bytes.size()) return section.bytes.subspan(rva - section.rva);
  }
  return {};
}

bool PeFile::is_executable(uint32_t rva) const {
  return std::ranges::any_of(sections_, [rva](const Section& section) {
    return section.executable && rva >= section.rva && rva - section.rva < section.bytes.size();
  });
}

Bytes PeFile::directory(size_t index) const {
  if (index >= directories_.size()) return {};
  return clipped(at_rva(directories_[index].rva), 0, directories_[index].size);
}

std::string PeFile::string_at(uint32_t rva) const {
  const Bytes bytes = clipped(at_rva(rva), 0, kMaxStringBytes);
  const size_t length = as_text(bytes).find('\0');
  return length == std::string_view::npos ? std::string() : narrow_to_utf8(bytes.first(length));
}

Identity PeFile::identity() const {
  Identity identity{.key = image_key(timestamp_, size_of_image_), .size = size_of_image_};
  for (ByteCursor entries(directory(kDebugDirectory), kSubject); entries.remaining() >= sizeof(DebugEntry);) {
    const auto entry = entries.read<DebugEntry>();
    if (entry.type != kCodeViewDebugType) continue;
    if (const std::optional<ImageStamp::Pdb> pdb = read_codeview(clipped(file_, entry.file_offset, entry.size))) {
      identity.pdb = base_name(pdb->path);
      identity.pdb_key = pdb_key(pdb->guid, pdb->age);
      break;
    }
  }
  return identity;
}

}  // namespace etwlens::pe
