#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The parts of the PE format that the reader and the writer share.
namespace etwlens::pe {

constexpr uint16_t kDosMagic = 0x5A4D;  // "MZ"
constexpr size_t kDosHeaderSize = 0x40;
constexpr size_t kSignaturePointerOffset = 0x3C;
constexpr uint32_t kSignature = 0x4550;  // "PE\0\0"

constexpr uint16_t kOptionalMagic32 = 0x10B;
constexpr uint16_t kOptionalMagic64 = 0x20B;
// Within the optional header.
constexpr size_t kImageBaseOffset32 = 28;
constexpr size_t kImageBaseOffset64 = 24;
constexpr size_t kSizeOfImageOffset = 56;
constexpr size_t kDirectoryCountOffset32 = 92;
constexpr size_t kDirectoryCountOffset64 = 108;

constexpr size_t kDirectoryCount = 16;
constexpr size_t kDebugDirectory = 6;
constexpr uint32_t kCodeViewDebugType = 2;
constexpr uint32_t kCodeViewMagic = 0x53445352;  // "RSDS"

constexpr uint32_t kSectionExecutable = 0x20000000;

struct FileHeader {
  uint16_t machine;
  uint16_t section_count;
  uint32_t timestamp;
  uint32_t symbol_table;
  uint32_t symbol_count;
  uint16_t optional_header_size;
  uint16_t characteristics;
};
static_assert(sizeof(FileHeader) == 20);

struct SectionHeader {
  std::array<char, 8> name;
  uint32_t virtual_size;
  uint32_t rva;
  uint32_t file_size;
  uint32_t file_offset;
  std::array<uint32_t, 3> object_file_fields;
  uint32_t characteristics;
};
static_assert(sizeof(SectionHeader) == 40);

struct DebugEntry {
  uint32_t characteristics;
  uint32_t timestamp;
  uint32_t version;
  uint32_t type;
  uint32_t size;
  uint32_t rva;
  uint32_t file_offset;
};
static_assert(sizeof(DebugEntry) == 28);

}  // namespace etwlens::pe
