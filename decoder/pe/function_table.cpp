#include "decoder/pe/function_table.h"

#include <algorithm>

#include "decoder/base/byte_cursor.h"

namespace etwlens::pe {
namespace {

constexpr int kMaxParentPieces = 32;

std::optional<FunctionTableRow> parent_row(const PeFile& image, const FunctionTableRow& row) {
  constexpr size_t kHeadSize = 4;
  const Bytes info = image.at_rva(row.unwind_info & ~1U);
  size_t offset = 0;
  // An odd address leads straight to another row.
  if (row.unwind_info % 2 == 0) {
    if (info.size() < kHeadSize || (info[0] & kChainedUnwindInfo) == 0) return std::nullopt;
    offset = kHeadSize + align_up(info[2], 2) * sizeof(uint16_t);
  }
  if (info.size() < offset + sizeof(FunctionTableRow)) return std::nullopt;
  return load<FunctionTableRow>(&info[offset]);
}

uint32_t entry_of_row(const PeFile& image, FunctionTableRow row) {
  for (int step = 0; step < kMaxParentPieces; ++step) {
    const std::optional<FunctionTableRow> parent = parent_row(image, row);
    if (!parent) break;
    row = *parent;
  }
  return row.begin;
}

}  // namespace

std::vector<FunctionPiece> read_function_table(const PeFile& image) {
  if (image.machine() != kMachineX64) return {};
  std::vector<FunctionPiece> pieces;
  ByteCursor rows(image.directory(kFunctionTableIndex), "The function table");
  while (rows.remaining() >= sizeof(FunctionTableRow)) {
    const auto row = rows.read<FunctionTableRow>();
    if (row.begin >= row.end) continue;
    const uint32_t entry = entry_of_row(image, row);
    if (!pieces.empty() && pieces.back().end == row.begin && pieces.back().entry == entry) {
      pieces.back().end = row.end;
    } else {
      pieces.push_back({row.begin, row.end, entry});
    }
  }
  std::ranges::sort(pieces, {}, &FunctionPiece::begin);
  return pieces;
}

}  // namespace etwlens::pe
