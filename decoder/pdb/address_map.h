#pragma once

#include <optional>

#include "decoder/pdb/dbi.h"
#include "decoder/symbols/symbol.h"

namespace etwlens::pdb {

using symbols::RvaRange;

// A PDB describes the image as it was linked. A tool may have moved its code afterwards, and left tables (OMAP) that
// say how. Every address in this folder is a linked RVA unless it says otherwise.
class AddressMap {
 public:
  explicit AddressMap(const Dbi& dbi);

  // Sections count from 1. Nothing for a symbol that the linker dropped.
  std::optional<uint32_t> rva_of(uint16_t section, uint32_t offset) const;

  std::optional<uint32_t> to_linked(uint32_t image_rva) const;
  std::optional<uint32_t> to_image(uint32_t linked_rva) const;
  // In order of address.
  std::vector<RvaRange> to_image(RvaRange linked) const;
  // The one of those that holds `image_rva`.
  RvaRange image_piece(RvaRange linked, uint32_t image_rva) const;

 private:
  std::vector<uint32_t> section_rvas_;
  std::vector<OmapEntry> to_linked_;
  std::vector<OmapEntry> to_image_;
};

}  // namespace etwlens::pdb
