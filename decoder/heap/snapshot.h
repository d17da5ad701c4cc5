#pragma once

#include <string>
#include <vector>

#include "decoder/heap/stack_table.h"

namespace etwlens::heap {

// A live allocation, in 16 bytes.
class Block {
 public:
  static constexpr uint64_t kMaxSize = (uint64_t{1} << 40) - 1;

  // `size` is at most kMaxSize.
  Block(uint64_t address, uint64_t size, StackIndex stack) : address_(address), packed_(size << kStackBits | stack) {}

  uint64_t address() const { return address_; }
  uint64_t size() const { return packed_ >> kStackBits; }  // as requested, without the allocator's overhead
  StackIndex stack() const { return static_cast<StackIndex>(packed_ & ((1U << kStackBits) - 1)); }

 private:
  static constexpr unsigned kStackBits = 24;
  static_assert(kMaxStacks <= 1U << kStackBits);

  uint64_t address_;
  uint64_t packed_;
};

// Signed, so that a difference is one too.
struct Usage {
  int64_t blocks = 0;
  int64_t bytes = 0;

  Usage& operator+=(const Usage& other) {
    blocks += other.blocks;
    bytes += other.bytes;
    return *this;
  }
  friend Usage operator-(const Usage& a, const Usage& b) { return {a.blocks - b.blocks, a.bytes - b.bytes}; }
  friend bool operator==(const Usage&, const Usage&) = default;
};

struct Heap {
  uint64_t handle = 0;
  uint64_t committed = 0;
  uint64_t reserved = 0;
  std::vector<Block> blocks;  // in the source's order
};

struct Module {
  std::string name;
  uint64_t base = 0;
  uint64_t size = 0;
  std::string build;  // any text that differs between builds; empty if unknown
};

// What one process had allocated at one moment, whatever the source.
struct Snapshot {
  Usage total() const;
  uint64_t committed() const;
  const Module* module_at(uint64_t address) const;

  StackTable stacks;
  // By StackIndex. Totals and diffs read only this, so they work when the blocks are dropped, or were never given.
  std::vector<Usage> usage = std::vector<Usage>(stacks.size());
  std::vector<Heap> heaps;
  std::vector<Module> modules;  // by base, without overlaps; empty if unknown
  std::string flaw;             // why it holds less than the process did; empty if it is whole
};

}  // namespace etwlens::heap
