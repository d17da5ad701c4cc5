#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "decoder/heap/stack_table.h"
#include "decoder/symbols/symbol.h"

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
  std::string build;  // its key in a symbol store. This and the rest are empty if unknown
  std::string pdb;
  std::string pdb_key;
  std::string path;
};

// A stack's frame, named as far as its source allows.
struct Frame {
  // "app!parse+0x1a" or "app+0x1a2b", as debuggers write them. Empty outside any module.
  std::string symbol() const;

  std::optional<uint64_t> address;
  std::string module;    // empty if unknown
  std::string function;  // likewise
  uint64_t offset = 0;   // from the function, or else from the module's base; it wraps for code before the entry
  std::string file;      // empty if unknown
  uint32_t line = 0;
  std::vector<symbols::InlinedFunction> inlined;  // innermost first
};

// Names an address in a module from its symbols.
using FrameNamer = std::function<Frame(const Module& module, uint64_t address)>;

// A module's name without the extension of a program, library or driver.
std::string_view module_stem(std::string_view name);

enum class Source : uint8_t {
  kStream,  // ntdll's own list, from events, a file or a direct query
  kHeapEvents,
  kVirtualAlloc,
  kUmdhLog,
  kUmdhDiff,
};

// As the API spells it.
std::string_view name_of(Source source);

// What one process had allocated at one moment, whatever the source.
struct Snapshot {
  Usage total() const;
  uint64_t committed() const;
  const Module* module_at(uint64_t address) const;

  bool lists_blocks() const { return !has_totals_only; }
  bool knows_committed() const { return source == Source::kStream || source == Source::kVirtualAlloc; }

  // A value in `stacks` is an address, or stands for one of `named_frames`. Read it with these.
  Frame frame(uint64_t value, const FrameNamer& namer = {}) const;
  std::vector<Frame> frames(StackIndex stack, const FrameNamer& namer = {}) const;
  const Frame* named_frame(uint64_t value) const;
  // Returns the value that stands for it.
  uint64_t add_named_frame(Frame frame);

  Source source = Source::kStream;
  bool has_totals_only = false;  // by stack, as a UMDH diff and the oldest logs give them
  StackTable stacks;
  // By StackIndex. Totals and diffs read only this, so they work when the blocks are dropped, or were never given.
  std::vector<Usage> usage = std::vector<Usage>(stacks.size());
  std::vector<Heap> heaps;
  std::vector<Module> modules;  // by base, without overlaps; empty if unknown
  std::vector<Frame> named_frames;
  std::optional<uint64_t> overhead;  // the allocator's bytes around the blocks, which no Usage counts
  std::string flaw;                  // why it holds less than the process did; empty if it is whole
};

}  // namespace etwlens::heap
