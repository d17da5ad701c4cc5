#include "decoder/ipt/flow/block_cache.h"

namespace etwlens::ipt {
namespace {

Block decode_block(const CodeSource& source, uint64_t address, Mode mode) {
  std::array<uint8_t, Block::kMaxInstructions * kMaxInstructionSize> buffer{};
  const Bytes code = Bytes(buffer).first(source.read(address, buffer));
  Block block{.address = address, .mode = mode};
  Instruction instruction;
  while (block.branch == Branch::kNone && block.count < Block::kMaxInstructions) {
    instruction = decode_instruction(code.subspan(block.size), mode);
    if (instruction.size == 0) {
      // What is wrong gets a block of its own, as the flow may never come to it.
      if (block.count == 0) block.branch = instruction.branch;
      break;
    }
    block.sizes[block.count++] = instruction.size;
    block.size = static_cast<uint16_t>(block.size + instruction.size);
    block.branch = instruction.branch;
  }
  block.target = wrap_address(block.end() + static_cast<uint64_t>(instruction.displacement), mode);
  return block;
}

}  // namespace

const Block& BlockCache::link(const Block& block, bool taken) {
  const Block& next = at(taken ? block.target : block.end(), block.mode);
  if (next.branch != Branch::kMissing) {
    std::atomic_ref(block.links[taken ? 1 : 0]).store(&next, std::memory_order_release);
  }
  return next;
}

const Block& BlockCache::add(uint64_t address, Mode mode) {
  const std::scoped_lock lock(mutex_);
  const auto key = std::pair(address, mode);
  if (const auto known = missing_.find(key); known != missing_.end()) return known->second;
  const Block block = decode_block(code_, address, mode);
  if (block.branch != Branch::kMissing) return store_->add(block);
  BlockStore::check_room(missing_.size());
  return missing_.emplace(key, block).first->second;
}

}  // namespace etwlens::ipt
