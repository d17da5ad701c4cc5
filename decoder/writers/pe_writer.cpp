#include "decoder/writers/pe_writer.h"

#include "decoder/base/byte_writer.h"
#include "decoder/pe/layout.h"
#include "decoder/pe/pe_file.h"
#include "decoder/writers/pe_tables.h"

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

ByteBuffer optional_header(const PeSpec& spec, const pe::SectionHeader& data, const PeTables& tables) {
  ByteWriter out;
  out.u16(spec.is_64_bit ? pe::kOptionalMagic64 : pe::kOptionalMagic32);
  out.fill((spec.is_64_bit ? pe::kImageBaseOffset64 : pe::kImageBaseOffset32) - out.size());
  out.pointer(spec.preferred_base, spec.is_64_bit ? 8 : 4).u32(kPageSize).u32(kFileAlignment);
  out.fill(pe::kSizeOfImageOffset - out.size());
  out.u32(aligned(data.rva + data.virtual_size, kPageSize)).u32(kHeadersSize).u32(0).u16(kNativeSubsystem);
  out.fill((spec.is_64_bit ? pe::kDirectoryCountOffset64 : pe::kDirectoryCountOffset32) - out.size());
  out.u32(pe::kDirectoryCount);
  return out.write(tables.directories).take();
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
  const PeTables tables = write_pe_tables(spec, data.rva, data.file_offset);
  data.virtual_size = static_cast<uint32_t>(tables.bytes.size());
  data.file_size = aligned(tables.bytes.size(), kFileAlignment);

  const ByteBuffer optional = optional_header(spec, data, tables);
  const pe::FileHeader header{.machine = spec.is_64_bit ? pe::kMachineX64 : pe::kMachineX86,
                              .section_count = 2,
                              .timestamp = spec.timestamp,
                              .optional_header_size = static_cast<uint16_t>(optional.size()),
                              .characteristics = kExecutableImage};
  ByteWriter out;
  out.u16(pe::kDosMagic).fill(pe::kSignaturePointerOffset - sizeof(pe::kDosMagic)).u32(pe::kDosHeaderSize);
  out.u32(pe::kSignature).write(header).bytes(optional).write(text).write(data).align(kFileAlignment);
  out.bytes(spec.code).align(kFileAlignment).bytes(tables.bytes).align(kFileAlignment);
  return out.take();
}

}  // namespace etwlens::writers
