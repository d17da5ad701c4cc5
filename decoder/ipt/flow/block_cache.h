#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "decoder/ipt/code/code_source.h"
#include "decoder/ipt/flow/block_store.h"

namespace etwlens::ipt {

// Decodes each block once and links it to its successors, so that following a trace is mostly following pointers.
// Any number of threads may use it, and it reads `code` on one at a time. Blocks live as long as it does.
class BlockCache {
 public:
  // `code` must outlive the cache, and must not change. With a store from a BlockPool, it is read only where no
  // earlier user of that store has been.
  explicit BlockCache(const CodeSource& code, std::shared_ptr<BlockStore> store = std::make_shared<BlockStore>())
      : code_(code), store_(std::move(store)) {}

  size_t size() const { return store_->size(); }
  BlockStore& store() { return *store_; }

  const Block& at(uint64_t address, Mode mode) {
    address = wrap_address(address, mode);
    const Block* block = store_->find(address, mode);
    return block != nullptr ? *block : add(address, mode);
  }

  const Block& successor(const Block& block, bool taken) {
    const Block* next = std::atomic_ref(block.links[taken ? 1 : 0]).load(std::memory_order_acquire);
    return next != nullptr ? *next : link(block, taken);
  }

  // The first instructions of a block, as when an interrupt came before the rest.
  const Block& prefix(const Block& block, uint8_t instructions) { return store_->prefix(block, instructions); }

 private:
  const Block& link(const Block& block, bool taken);
  const Block& add(uint64_t address, Mode mode);

  const CodeSource& code_;
  std::shared_ptr<BlockStore> store_;
  std::mutex mutex_;  // guards code_ and missing_
  // Neither stored nor linked to, as the store's next user may have that code.
  std::map<std::pair<uint64_t, Mode>, Block> missing_;
};

}  // namespace etwlens::ipt
