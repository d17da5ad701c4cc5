#include "decoder/ipt/block_cache.h"

#include <fmt/core.h>

#include "decoder/base/error.h"

namespace etwlens::ipt {
namespace {

constexpr size_t kFirstTableSize = 4096;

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

BlockCache::BlockCache(const CodeSource& code) : code_(code), table_(kFirstTableSize) {}

const Block& BlockCache::link(const Block& block, bool taken) {
  const Block& next = at(taken ? block.target : block.end(), block.mode);
  block.links[taken ? 1 : 0] = &next;
  return next;
}

const Block& BlockCache::add(uint64_t address, Mode mode) {
  if (blocks_.size() == kMaxBlocks) {
    throw Error(ErrorCode::kTooLarge, fmt::format("The trace runs through more than {} pieces of code.", kMaxBlocks),
                "Check the images and their bases, or split the trace at a PSB packet.");
  }
  if (blocks_.size() * 2 >= table_.size()) grow_table();
  const Block& block = blocks_.emplace_back(decode_block(code_, address, mode));
  slot(address, mode) = &block;
  return block;
}

void BlockCache::grow_table() {
  table_.assign(table_.size() * 2, nullptr);
  for (const Block& block : blocks_) slot(block.address, block.mode) = &block;
}

}  // namespace etwlens::ipt
