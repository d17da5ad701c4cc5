#pragma once

#include <array>
#include <vector>

#include "decoder/ipt/flow/pending_calls.h"

namespace etwlens::ipt {

// The blocks that follow from one block and the next few TNT bits. It is small, as the walk is only fast while the
// runs fit the processor's cache.
struct Run {
  static constexpr size_t kMaxBlocks = 8;
  static constexpr size_t kMaxCalls = 2;

  std::array<RunRow, kMaxBlocks> blocks{};
  std::array<RunRow, kMaxCalls> calls{};  // that do not return within it
  std::array<RunRow, kMaxCalls> return_rows{};
  uint8_t returns = 0;  // that are compressed
  uint8_t instructions = 0;
};

static_assert(Run::kMaxBlocks * Block::kMaxInstructions <= UINT8_MAX);

enum class RunEnd : uint8_t {
  kProven,    // with a branch that used a bit
  kUnproven,  // with a direct branch, so only a further bit shows that it ran
  kIndirectBranch,
  kUncompressedReturn,
};

// A run's effect on the walk. It is kept apart from the run, as the next look-up waits for this alone.
struct RunMove {
  RunRow next = kNoRow;  // unless the run ends with a return or needs a target
  uint16_t run = 0;      // 0 if there is none yet
  uint8_t bits = 0;
  uint8_t blocks = 0;
  int8_t depth_change = 0;  // -1 if it ends with a compressed return to an earlier call
  RunEnd end = RunEnd::kProven;

  bool needs_target() const { return end >= RunEnd::kIndirectBranch; }
  uint32_t bits_needed() const { return bits + (end == RunEnd::kUnproven ? 1U : 0U); }
};

// Remembers runs by their first block and their bits. One look-up then stands for several branches that
// could not be predicted. It serves one thread at a time.
class RunTable {
 public:
  // With more, the tables outgrow the processor's cache, which costs more than the look-ups that it saves.
  static constexpr unsigned kKeyBits = 3;
  static constexpr uint64_t kKeyMask = (1 << kKeyBits) - 1;

  RunTable() { clear(); }

  // Then it adds nothing until it is cleared, which makes its rows void. It holds about 10 MB by then.
  bool is_full() const { return blocks_.size() == kMaxRows || runs_.size() == kMaxRuns; }
  void clear();
  size_t bytes() const;

  RunRow find(uint64_t address, Mode mode) const { return index_[slot(address, mode)].row; }
  // kNoRow for an empty block, and if it is full.
  RunRow row_of(const Block& block);
  const Block& block(RunRow row) const { return *blocks_[row]; }
  // Saves hashing for the rows of a block's two successors. The caller fills it in.
  RunRow& link(RunRow row, bool taken) { return links_[row][taken ? 1 : 0]; }

  // These move when it grows. Blocks are by row, and moves by row << kKeyBits | bits.
  const Block* const* blocks() const { return blocks_.data(); }
  const RunMove* moves() const { return moves_.data(); }
  const Run* runs() const { return runs_.data(); }

  // Keeps the run for all keys that start with the move's bits, unless it is full.
  void add(RunRow row, uint64_t bits, RunMove move, const Run& run);

 private:
  static constexpr size_t kMaxRows = UINT16_MAX;
  static constexpr size_t kMaxRuns = UINT16_MAX;

  struct Slot {
    uint64_t address = 0;
    Mode mode = Mode::k64Bit;
    RunRow row = kNoRow;
  };

  size_t slot(uint64_t address, Mode mode) const {
    for (size_t index = hash_address(address);; ++index) {
      index &= index_.size() - 1;
      const Slot& found = index_[index];
      if ((found.address == address && found.mode == mode) || found.row == kNoRow) return index;
    }
  }

  void list(RunRow row);

  std::vector<Slot> index_;  // open addressing; a power of two in size, and at most half full
  std::vector<const Block*> blocks_;
  std::vector<std::array<RunRow, 2>> links_;
  std::vector<RunMove> moves_;
  std::vector<Run> runs_;
};

}  // namespace etwlens::ipt
