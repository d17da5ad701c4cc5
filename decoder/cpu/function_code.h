#pragma once

#include <span>
#include <string>
#include <vector>

#include "decoder/pe/pe_file.h"
#include "decoder/symbols/symbol.h"

namespace etwlens::cpu {

struct CodeLine {
  uint32_t rva = 0;
  Bytes bytes;       // borrowed from the image
  std::string text;  // empty if the bytes are no x86 instruction, or not in the file
};

// For code without a name: the function that the image's unwind table has around the byte at `rva`, or else a short
// stretch from `start`, where an instruction begins. `image` may be null.
symbols::RvaRange code_around(const pe::PeFile* image, uint32_t start, uint32_t rva);

// Covers the ranges with lines, in order of address. An instruction is known to begin at each of `starts`, which rise,
// so the listing finds its way again after data among the code.
std::vector<CodeLine> list_code(const pe::PeFile& image, uint64_t base, std::span<const symbols::RvaRange> ranges,
                                std::span<const uint32_t> starts);

}  // namespace etwlens::cpu
