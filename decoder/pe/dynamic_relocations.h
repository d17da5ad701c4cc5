#pragma once

#include <vector>

#include "decoder/pe/pe_file.h"

// The dynamic value relocation table, which lists the branches that Windows may rewrite when it loads an image.
namespace etwlens::pe {

constexpr size_t kLoadConfigDirectory = 10;
constexpr size_t kImportAddressDirectory = 12;
// Within the 64-bit load configuration: the table's offset in its section, and then that section's number.
constexpr size_t kDynamicTableLocationOffset = 0xE0;
constexpr uint32_t kDynamicTableVersion = 1;
// Of an override's relocation: a 32-bit distance.
constexpr uint32_t kRelativeOperandType = 1;

// The values are the table's own.
enum class SiteKind : uint8_t {
  kImport = 3,    // a call or jump through the import address table
  kIndirect = 4,  // through rax or the dispatcher of Control Flow Guard
  kSwitch = 5,    // a jump through a register
  kOverride = 7,  // the operand of a direct branch whose target depends on the processor's features
};

// In place of an import's index: the site is not to be optimized.
constexpr uint32_t kNoImportIndex = 0x7FFFF;

struct DynamicSite {
  uint32_t rva = 0;
  SiteKind kind = SiteKind::kImport;
  bool is_call = false;
  // By kind: the index in the import address table, the flags, the register, or the RVA of the original function.
  uint32_t field = 0;
  friend bool operator==(const DynamicSite&, const DynamicSite&) = default;
};

// In order of address. Empty unless the image is for x64 and has a table of the version that the kernel applies.
// Throws Error(kUnreadable) if the table is malformed.
std::vector<DynamicSite> read_dynamic_sites(const PeFile& image);

}  // namespace etwlens::pe
