#pragma once

#include <array>
#include <optional>

#include "decoder/base/hash.h"
#include "decoder/ipt/code/instruction.h"

namespace etwlens::ipt {

// Outside 64-bit mode, addresses wrap at 32 bits.
constexpr uint64_t wrap_address(uint64_t address, Mode mode) {
  return mode == Mode::k64Bit ? address : address & 0xFFFFFFFF;
}

constexpr size_t hash_address(uint64_t address) {
  return address * kGoldenRatio >> 32;
}

// Instructions in a row, of which only the last may branch. Where code is missing or invalid, a block has none.
struct Block {
  static constexpr size_t kMaxInstructions = 27;  // makes a block one cache line

  // The blocks at end() and at `target`, once the cache has linked them. Other threads may be writing them, so a
  // cache's block is never copied.
  mutable std::array<const Block*, 2> links{};
  uint64_t address = 0;
  uint64_t target = 0;  // of a relative branch; without one, the same as end()
  uint16_t size = 0;
  Mode mode = Mode::k64Bit;
  Branch branch = Branch::kNone;
  uint8_t count = 0;
  std::array<uint8_t, kMaxInstructions> sizes{};

  uint64_t end() const { return wrap_address(address + size, mode); }

  // Of the last instruction, which is the branch if there is one. The block is not empty.
  uint64_t last_address() const { return address + size - sizes[count - 1]; }

  // The index of the instruction that starts at `wanted`. An empty block has its own address at index 0.
  std::optional<uint8_t> index_of(uint64_t wanted) const {
    uint64_t at = address;
    uint8_t index = 0;
    while (at != wanted && index + 1 < count) at += sizes[index++];
    return at == wanted ? std::optional(index) : std::nullopt;
  }

  // Its first instructions, as when an interrupt came before the rest.
  Block prefix(uint8_t instructions) const {
    Block part{.address = address, .mode = mode, .count = instructions, .sizes = sizes};
    for (size_t index = 0; index < instructions; ++index) part.size = static_cast<uint16_t>(part.size + sizes[index]);
    part.target = part.end();
    return part;
  }
};

}  // namespace etwlens::ipt
