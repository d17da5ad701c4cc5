#pragma once

#include <string>
#include <vector>

#include "decoder/writers/pt_writer.h"
#include "decoder/writers/return_stack.h"

namespace etwlens::writers {

// Plays the processor's part: it is told of each branch of a run, and writes the trace.
class PtRecorder {
 public:
  struct Options {
    size_t bits_per_tnt = 6;
    bool defers_tips = false;
    ipt::Mode mode = ipt::Mode::k64Bit;  // at the start
    uint8_t core_ratio = 0;              // if set, there are timing packets, of a core at this many times 100 MHz
  };

  PtRecorder(uint64_t start, const Options& options);

  void conditional(bool taken);
  // Direct or not; an indirect one is followed by indirect().
  void call(uint64_t return_address) { calls_.push(return_address); }
  void indirect(uint64_t target);
  void ret(uint64_t target);
  void far_transfer(uint64_t target);
  void far_transfer(uint64_t target, ipt::Mode mode);
  // The instruction at `source` has not run.
  void interrupt(uint64_t source, uint64_t handler);
  // A far transfer into code that is not traced, which comes back at `resume`.
  void untraced(uint64_t resume);
  void sync(uint64_t address);
  // `address` is that of the xbegin or xend, or of the instruction that did not run.
  void begin_transaction(uint64_t address);
  void commit_transaction(uint64_t address);
  void abort_transaction(uint64_t address, uint64_t fallback);
  // Time passes before the next branch.
  void spend(uint64_t cycles);

  // Switches tracing off before the instruction at `address`.
  ByteBuffer finish(uint64_t address);

 private:
  PtWriter& flushed();
  PtWriter& timed();
  void write_status(std::optional<uint64_t> address);

  Options options_;
  PtWriter out_;
  std::string bits_;
  std::vector<uint64_t> deferred_;
  ReturnStack<uint64_t> calls_;
  ipt::Mode mode_;
  uint64_t cycles_ = 0;
  uint64_t written_cycles_ = 0;
};

}  // namespace etwlens::writers
