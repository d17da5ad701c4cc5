#pragma once

#include "decoder/pe/exports.h"
#include "decoder/pe/function_table.h"
#include "decoder/symbols/symbol.h"

namespace etwlens::symbols {

// What an image says of its functions without a PDB: the names of some, and on x64 the bounds of most.
class ImageSymbols {
 public:
  explicit ImageSymbols(const pe::PeFile& image);

  size_t memory_bytes() const;

  // Nothing for code that is not exported, however near an export it lies.
  std::optional<Function> export_at(uint32_t rva) const;
  std::vector<RvaRange> ranges_of(std::string_view function) const;
  std::optional<uint32_t> rva_of(std::string_view name) const;

  // Null where there is no unwind data.
  const pe::FunctionPiece* piece_at(uint32_t rva) const;
  // With the other pieces of the functions that start these sorted ranges.
  std::vector<RvaRange> with_split_off_code(const std::vector<RvaRange>& ranges) const;

 private:
  struct Body {
    RvaRange range;
    const pe::Export* source;
  };

  uint32_t body_size(const pe::PeFile& image, uint32_t rva, uint32_t limit) const;

  pe::Exports exports_;
  std::vector<pe::FunctionPiece> pieces_;
  std::vector<Body> bodies_;
};

}  // namespace etwlens::symbols
