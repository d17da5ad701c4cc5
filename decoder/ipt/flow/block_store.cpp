#include "decoder/ipt/flow/block_store.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/parallel.h"
#include "decoder/ipt/flow/run_table.h"

namespace etwlens::ipt {
namespace {

constexpr size_t kFirstTableSize = 2048;
constexpr size_t kSlotsPerBlock = 4;

}  // namespace

BlockStore::BlockStore() {
  table_ = &tables_.emplace_back(kFirstTableSize);
  idle_runs_.reserve(worker_count());
}

BlockStore::~BlockStore() = default;

size_t BlockStore::bytes() const {
  const std::scoped_lock lock(mutex_);
  size_t total = size() * sizeof(Block) + 2 * tables_.back().size() * sizeof(Table::value_type);
  for (const std::unique_ptr<RunTable>& table : idle_runs_) total += table->bytes();
  return total;
}

std::unique_ptr<RunTable> BlockStore::borrow_runs() {
  const std::scoped_lock lock(mutex_);
  if (idle_runs_.empty()) return std::make_unique<RunTable>();
  std::unique_ptr<RunTable> table = std::move(idle_runs_.back());
  idle_runs_.pop_back();
  return table;
}

void BlockStore::return_runs(std::unique_ptr<RunTable> table) noexcept {
  const std::scoped_lock lock(mutex_);
  if (idle_runs_.size() < idle_runs_.capacity()) idle_runs_.push_back(std::move(table));
}

void BlockStore::check_room(size_t blocks) {
  if (blocks < kMaxBlocks) return;
  throw Error(ErrorCode::kTooLarge, fmt::format("The trace runs through more than {} pieces of code.", kMaxBlocks),
              "Check the images and their bases, or split the trace at a PSB packet.");
}

const Block& BlockStore::add(const Block& block) {
  const std::scoped_lock lock(mutex_);
  if (blocks_.size() * kSlotsPerBlock >= tables_.back().size()) grow_table();
  const auto [index, known] = slot(tables_.back(), block.address, block.mode);
  if (known != nullptr) return *known;
  check_room(size());
  ++size_;
  const Block& added = blocks_.emplace_back(block);
  tables_.back()[index].store(&added, std::memory_order_release);
  return added;
}

const Block& BlockStore::prefix(const Block& block, uint8_t instructions) {
  const std::scoped_lock lock(mutex_);
  const auto key = std::pair(&block, instructions);
  if (const auto known = prefixes_.find(key); known != prefixes_.end()) return known->second;
  check_room(size());
  ++size_;
  return prefixes_.emplace(key, block.prefix(instructions)).first->second;
}

void BlockStore::grow_table() {
  Table& table = tables_.emplace_back(tables_.back().size() * 2);
  for (const Block& block : blocks_) {
    table[slot(table, block.address, block.mode).first].store(&block, std::memory_order_relaxed);
  }
  table_.store(&table, std::memory_order_release);
}

std::shared_ptr<BlockStore> BlockPool::store_for(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = std::ranges::find(kept_, key, &Kept::key); found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
  }
  trim();
  if (kept_.empty() || kept_.front().key != key) {
    if (kept_.size() == kMaxStores) kept_.pop_back();
    kept_.push_front({key, std::make_shared<BlockStore>()});
  }
  return kept_.front().store;
}

void BlockPool::trim() {
  size_t bytes = 0;
  const auto is_too_much = [&](const Kept& kept) { return (bytes += kept.store->bytes()) > max_bytes_; };
  kept_.erase(std::ranges::find_if(kept_, is_too_much), kept_.end());
}

}  // namespace etwlens::ipt
