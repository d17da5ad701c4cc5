#pragma once

#include <deque>
#include <vector>

#include "decoder/ipt/block.h"
#include "decoder/ipt/code_source.h"

namespace etwlens::ipt {

// Decodes each block once and links it to its successors, so that following a trace is mostly following pointers.
// One cache serves any number of traces of the same code, on one thread at a time. Blocks live as long as it does.
class BlockCache {
 public:
  // About 160 MB, and several times the blocks of the Windows kernel.
  static constexpr size_t kMaxBlocks = size_t{1} << 21;

  // `code` must outlive the cache, and must not change.
  explicit BlockCache(const CodeSource& code);
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;

  size_t size() const { return blocks_.size(); }

  const Block& at(uint64_t address, Mode mode) {
    address = wrap_address(address, mode);
    const Block* block = slot(address, mode);
    return block != nullptr ? *block : add(address, mode);
  }

  const Block& successor(const Block& block, bool taken) {
    const Block* next = block.links[taken ? 1 : 0];
    return next != nullptr ? *next : link(block, taken);
  }

 private:
  // The block's place in the table, or the free one where it belongs.
  const Block*& slot(uint64_t address, Mode mode) {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    for (size_t index = address * kGoldenRatio >> 32;; ++index) {
      const Block*& block = table_[index & (table_.size() - 1)];
      if (block == nullptr || (block->address == address && block->mode == mode)) return block;
    }
  }

  const Block& link(const Block& block, bool taken);
  const Block& add(uint64_t address, Mode mode);
  void grow_table();

  const CodeSource& code_;
  std::deque<Block> blocks_;
  std::vector<const Block*> table_;  // open addressing; a power of two in size, and at most half full
};

}  // namespace etwlens::ipt
