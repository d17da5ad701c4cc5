#pragma once

#include "decoder/base/progress.h"
#include "decoder/unwind/unwind_data.h"

namespace etwlens::unwind {

constexpr size_t kMaxStackFrames = 1024;
constexpr uint64_t kMaxScannedBytes = 128 << 10;  // in one stack
constexpr size_t kMaxWalkerFrames = 100'000;      // after which a walker gives only top frames

struct Start {
  dump::Registers registers;
  bool has_all_registers = true;  // or only ip, kSp and kBp
  dump::AddressRange stack;       // if known, scanning stays within it
};

// Walks the stacks of one dump, on one thread. It borrows what it is given, and its stacks point into the dump.
class Walker {
 public:
  Walker(const dump::Dump& dump, FileSource& files, const Progress& progress)
      : target_(dump, files), tables_(target_), progress_(progress) {}
  Walker(const Walker&) = delete;
  Walker& operator=(const Walker&) = delete;

  Stack walk(const Start& start);

 private:
  Step step(const State& state);
  Step scan(const State& state, dump::AddressRange stack, uint64_t& bytes_left);
  std::optional<End> end_at(const Stack& stack) const;

  Target target_;
  UnwindTables tables_;
  const Progress& progress_;
  size_t frames_ = 0;
};

}  // namespace etwlens::unwind
