#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "decoder/unwind/stack.h"
#include "storage/symbols/symbol_file.h"
#include "storage/trace/frame.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

struct DumpFrame {
  unwind::Frame walked;
  Frame named;
};

// Its symbol, or outside the modules its address.
std::string frame_place(const Frame& frame);

struct DumpStack {
  // Whether it reaches the thread's start without a guess.
  bool is_complete() const;

  std::vector<DumpFrame> frames;  // innermost first
  unwind::End end{};
  std::string end_text;           // for a user: why it ends, and what would take it further
  std::vector<SymbolFile> needs;  // in the order in which the walk missed them
};

// Walks and names the stacks of a dump for one request. The reader and the dump outlive it and its stacks.
class DumpStacks {
 public:
  DumpStacks(TraceReader& reader, const dump::Dump& dump);
  ~DumpStacks();

  // Both give nothing if the dump has no registers to start from.
  std::optional<DumpStack> of_thread(const dump::Thread& thread);
  // From the exception's context, or else from the bug check's.
  std::optional<DumpStack> of_crash();

 private:
  class Walk;

  const dump::Dump& dump_;
  std::unique_ptr<Walk> walk_;
};

}  // namespace etwlens::storage
