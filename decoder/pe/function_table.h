#pragma once

#include <vector>

#include "decoder/pe/pe_file.h"

namespace etwlens::pe {

constexpr size_t kFunctionTableIndex = 3;       // among the data directories
constexpr uint8_t kChainedUnwindInfo = 4 << 3;  // in the first byte of unwind information

struct FunctionTableRow {
  uint32_t begin;
  uint32_t end;
  uint32_t unwind_info;
};

// A run of code that has unwind data.
struct FunctionPiece {
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t entry = 0;  // of the function that it is part of
};

// The .pdata of an x64 image, in order of address; empty for other machines. Leaf functions are not in it.
std::vector<FunctionPiece> read_function_table(const PeFile& image);

}  // namespace etwlens::pe
