#include "decoder/writers/pe_writer.h"

#include "decoder/base/byte_writer.h"
#include "decoder/pe/layout.h"
#include "decoder/pe/pe_file.h"

namespace etwlens::writers {
namespace {

constexpr uint32_t kPageSize = 0x1000;
constexpr uint32_t kFileAlignment = 0x200;
constexpr uint32_t kHeadersSize = 0x200;
constexpr uint16_t kExecutableImage = 0x0002;
constexpr uint16_t kNativeSubsystem = 1;
constexpr uint32_t kCodeSection = 0x60000020;
constexpr uint32_t kReadOnlySection = 0x40000040;

uint32_t aligned(size_t value, uint32_t alignment) {
  return static_cast<uint32_t>(align_up(value, alignment));
}

// The debug directory and the record that it points to, for the start of `section`.
ByteBuffer debug_data(const PeSpec& spec, const pe::SectionHeader& section) {
  ByteWriter record;
  record.u32(pe::kCodeViewMagic).write(spec.pdb_guid).u32(spec.pdb_age).narrow_string(spec.pdb);
  constexpr uint32_t kEntrySize = sizeof(pe::DebugEntry);
  const pe::DebugEntry entry{.timestamp = spec.timestamp,
                             .type = pe::kCodeViewDebugType,
                             .size = static_cast<uint32_t>(record.size()),
                             .rva = section.rva + kEntrySize,
                             .file_offset = section.file_offset + kEntrySize};
  return ByteWriter().write(entry).bytes(record.view()).take();
}

ByteBuffer optional_header(const PeSpec& spec, const pe::SectionHeader& data) {
  ByteWriter out;
  out.u16(spec.is_64_bit ? pe::kOptionalMagic64 : pe::kOptionalMagic32);
  out.fill((spec.is_64_bit ? pe::kImageBaseOffset64 : pe::kImageBaseOffset32) - out.size());
  out.pointer(spec.preferred_base, spec.is_64_bit ? 8 : 4).u32(kPageSize).u32(kFileAlignment);
  out.fill(pe::kSizeOfImageOffset - out.size());
  out.u32(aligned(data.rva + data.virtual_size, kPageSize)).u32(kHeadersSize).u32(0).u16(kNativeSubsystem);
  out.fill((spec.is_64_bit ? pe::kDirectoryCountOffset64 : pe::kDirectoryCountOffset32) - out.size());
  out.u32(pe::kDirectoryCount);
  for (size_t index = 0; index < pe::kDirectoryCount; ++index) {
    const bool used = index == pe::kDebugDirectory && !spec.pdb.empty();
    out.u32(used ? data.rva : 0).u32(used ? sizeof(pe::DebugEntry) : 0);
  }
  return out.take();
}

}  // namespace

ByteBuffer write_pe(const PeSpec& spec) {
  const pe::SectionHeader text{.name = {".text"},
                               .virtual_size = static_cast<uint32_t>(spec.code.size()),
                               .rva = PeSpec::kCodeRva,
                               .file_size = aligned(spec.code.size(), kFileAlignment),
                               .file_offset = kHeadersSize,
                               .characteristics = kCodeSection};
  pe::SectionHeader data{.name = {".rdata"},
                         .rva = aligned(text.rva + text.virtual_size, kPageSize),
                         .file_offset = text.file_offset + text.file_size,
                         .characteristics = kReadOnlySection};
  const ByteBuffer debug = debug_data(spec, data);
  data.virtual_size = static_cast<uint32_t>(debug.size());
  data.file_size = aligned(debug.size(), kFileAlignment);

  const ByteBuffer optional = optional_header(spec, data);
  const pe::FileHeader header{.machine = spec.is_64_bit ? pe::kMachineX64 : pe::kMachineX86,
                              .section_count = 2,
                              .timestamp = spec.timestamp,
                              .optional_header_size = static_cast<uint16_t>(optional.size()),
                              .characteristics = kExecutableImage};
  ByteWriter out;
  out.u16(pe::kDosMagic).fill(pe::kSignaturePointerOffset - sizeof(pe::kDosMagic)).u32(pe::kDosHeaderSize);
  out.u32(pe::kSignature).write(header).bytes(optional).write(text).write(data).align(kFileAlignment);
  out.bytes(spec.code).align(kFileAlignment).bytes(debug).align(kFileAlignment);
  return out.take();
}

}  // namespace etwlens::writers
