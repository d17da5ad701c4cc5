#pragma once

#include <atomic>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "decoder/ipt/flow/block.h"

namespace etwlens::ipt {

class RunTable;

// The blocks of one body of code. Any thread may use it, and finding a block takes no lock. It holds no images.
class BlockStore {
 public:
  // About 200 MB, and several times the blocks of the Windows kernel.
  static constexpr size_t kMaxBlocks = size_t{1} << 21;

  BlockStore();
  ~BlockStore();

  size_t size() const { return size_.load(std::memory_order_relaxed); }
  // Roughly, and without the tables that are lent.
  size_t bytes() const;

  const Block* find(uint64_t address, Mode mode) const {
    return slot(*table_.load(std::memory_order_acquire), address, mode).second;
  }

  // Gives the block that is there already, if another thread was first. Throws kTooLarge past kMaxBlocks.
  const Block& add(const Block& block);
  // The first instructions of one of its blocks, as a block that find() does not give.
  const Block& prefix(const Block& block, uint8_t instructions);

  // Each decoding thread needs a table of its own, and gets one that an earlier decode has filled if there is one.
  std::unique_ptr<RunTable> borrow_runs();
  void return_runs(std::unique_ptr<RunTable> table) noexcept;

  static void check_room(size_t blocks);

 private:
  // Open addressing; a power of two in size, and at most a quarter full.
  using Table = std::vector<std::atomic<const Block*>>;

  // The block and its place in the table, or null and the free place where it belongs.
  static std::pair<size_t, const Block*> slot(const Table& table, uint64_t address, Mode mode) {
    for (size_t index = hash_address(address);; ++index) {
      index &= table.size() - 1;
      const Block* block = table[index].load(std::memory_order_acquire);
      if (block == nullptr || (block->address == address && block->mode == mode)) return {index, block};
    }
  }

  void grow_table();

  std::atomic<const Table*> table_;
  std::atomic<size_t> size_ = 0;
  mutable std::mutex mutex_;  // guards the rest
  std::deque<Table> tables_;  // outgrown ones stay, as a reader may be in one
  std::deque<Block> blocks_;
  std::map<std::pair<const Block*, uint8_t>, Block> prefixes_;
  std::vector<std::unique_ptr<RunTable>> idle_runs_;  // at most one for each processor
};

// Keeps the stores that were used last, so that events and requests with the same code decode it once. Any thread
// may use it.
class BlockPool {
 public:
  static constexpr size_t kMaxStores = 256;
  static constexpr size_t kMaxBytes = size_t{96} << 20;

  explicit BlockPool(size_t max_bytes = kMaxBytes) : max_bytes_(max_bytes) {}

  // Two bodies of code may have one key only if they agree wherever both have bytes: the key tells builds, bases
  // and patches, but need not tell which images are at hand. A store that the pool drops lives on for its users.
  std::shared_ptr<BlockStore> store_for(const std::string& key);

 private:
  struct Kept {
    std::string key;
    std::shared_ptr<BlockStore> store;
  };

  void trim();

  size_t max_bytes_;
  std::mutex mutex_;
  std::list<Kept> kept_;  // the last used first
};

}  // namespace etwlens::ipt
