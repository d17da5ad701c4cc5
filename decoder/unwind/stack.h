#pragma once

#include <cstdint>
#include <vector>

#include "decoder/dump/dump.h"

// The stacks of a dump's threads.
namespace etwlens::unwind {

enum class FoundBy : uint8_t {
  kContext,       // the registers that the dump saved
  kUnwindData,    // an x64 image's
  kLeaf,          // the callee had no frame, so its return address was on top of the stack
  kMachineFrame,  // what an interrupt or an exception pushed
  kFrameData,     // an x86 PDB's
  kFramePointer,  // the chain of ebp, which passes over the caller of a function that keeps none
  kScan,          // a word that looks like a return address, and may be left from an earlier call
};

struct Frame {
  uint64_t address = 0;
  uint64_t sp = 0;
  FoundBy found_by = FoundBy::kContext;
  const dump::Module* module = nullptr;

  // Otherwise the address follows a call.
  bool was_running() const { return found_by == FoundBy::kContext || found_by == FoundBy::kMachineFrame; }
};

enum class End : uint8_t {
  kThreadStart,
  kUserMode,  // a kernel dump lists no modules there
  kNoMemory,
  kNoCaller,
  kVersion3,  // of unwind data
  kOtherMachine,
  kDamaged,
  kFrameLimit,
  kScanLimit,
  kTotalLimit,
};

struct Stack {
  std::vector<Frame> frames;  // innermost first; never empty
  End end = End::kThreadStart;
  // Where the walk had to scan or to end for want of a file: the module's image on x64, and its PDB on x86.
  std::vector<const dump::Module*> lacking;
};

}  // namespace etwlens::unwind
