#pragma once

#include <string>
#include <vector>

#include "decoder/ipt/return_stack.h"
#include "decoder/writers/pt_writer.h"

namespace etwlens::writers {

// Plays the processor's part: it is told of each branch of a run in 64-bit mode, and writes the trace.
class PtRecorder {
 public:
  struct Options {
    size_t bits_per_tnt = 6;
    bool defers_tips = false;
  };

  PtRecorder(uint64_t start, const Options& options);

  void conditional(bool taken);
  // Direct or not; an indirect one is followed by indirect().
  void call(uint64_t return_address) { calls_.push(return_address); }
  void indirect(uint64_t target);
  void ret(uint64_t target);
  void far_transfer(uint64_t target);
  // The instruction at `source` has not run.
  void interrupt(uint64_t source, uint64_t handler);
  // A far transfer into code that is not traced, which comes back at `resume`.
  void untraced(uint64_t resume);
  void sync(uint64_t address);

  // Switches tracing off before the instruction at `address`.
  ByteBuffer finish(uint64_t address);

 private:
  PtWriter& flushed();

  Options options_;
  PtWriter out_;
  std::string bits_;
  std::vector<uint64_t> deferred_;
  ipt::ReturnStack<uint64_t> calls_;
};

}  // namespace etwlens::writers
