#include "decoder/ipt/flow/run_table.h"

namespace etwlens::ipt {
namespace {

constexpr size_t kFirstIndexSize = 256;
constexpr size_t kMovesPerRow = size_t{1} << RunTable::kKeyBits;

}  // namespace

void RunTable::clear() {
  index_.assign(kFirstIndexSize, {});
  blocks_.assign(1, nullptr);
  links_.assign(1, {});
  moves_.assign(kMovesPerRow, {});
  runs_.assign(1, {});
}

size_t RunTable::bytes() const {
  return index_.capacity() * sizeof(Slot) + moves_.capacity() * sizeof(RunMove) + runs_.capacity() * sizeof(Run);
}

RunRow RunTable::row_of(const Block& block) {
  if (block.count == 0) return kNoRow;
  if (const RunRow known = find(block.address, block.mode); known != kNoRow || is_full()) return known;
  if (blocks_.size() * 2 >= index_.size()) {
    index_.assign(index_.size() * 2, {});
    for (size_t row = 1; row < blocks_.size(); ++row) list(static_cast<RunRow>(row));
  }
  const auto row = static_cast<RunRow>(blocks_.size());
  moves_.resize((row + 1) * kMovesPerRow);
  links_.resize(row + 1);
  blocks_.push_back(&block);
  list(row);
  return row;
}

void RunTable::list(RunRow row) {
  const Block& block = *blocks_[row];
  index_[slot(block.address, block.mode)] = {block.address, block.mode, row};
}

void RunTable::add(RunRow row, uint64_t bits, RunMove move, const Run& run) {
  if (is_full()) return;
  move.run = static_cast<uint16_t>(runs_.size());
  runs_.push_back(run);
  const size_t stride = size_t{1} << move.bits;
  for (size_t key = bits % stride; key < kMovesPerRow; key += stride) moves_[row * kMovesPerRow + key] = move;
}

}  // namespace etwlens::ipt
