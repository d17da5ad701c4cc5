#include "service/capture/ipt/known_loop.h"

#include "decoder/base/byte_writer.h"
#include "decoder/ipt/code/address_space.h"
#include "decoder/ipt/flow/flow.h"
#include "service/capture/ipt/driver.h"
#include "service/capture/ipt/rings.h"

namespace etwlens::capture {
namespace {

constexpr uint32_t kTurns = 10'000;
constexpr uint32_t kBufferKb = 256;
constexpr int kBitsPerTnt = 6;

// The caller's code has no image, so the decoder must work out which bits of a TNT packet are the first of ours. Each
// wrong choice leads to a jump that never runs, and for which the trace has no target.
ByteWriter prelude() {
  const ByteBuffer clear = {0x31, 0xC0};              // xor eax, eax
  const ByteBuffer taken = {0x74, 0x02, 0xFF, 0xE0};  // jz past; jmp rax; past:
  const ByteBuffer not_taken = {0x75, 0xFC};          // jnz to the last jmp rax
  ByteWriter code;
  code.bytes(clear);
  for (int bit = 0; bit < kBitsPerTnt; ++bit) code.bytes(taken);
  code.bytes(not_taken).u8(0xB9).u32(kTurns);  // mov ecx, kTurns
  return code;
}

ByteBuffer loop_code() {
  return prelude().bytes(ByteBuffer{0xFF, 0xC9, 0x75, 0xFC, 0xC3}).take();  // again: dec ecx; jnz again; ret
}

class TurnCounter final : public ipt::PathSink {
 public:
  explicit TurnCounter(uint64_t loop) : loop_(loop) {}

  void on_blocks(std::span<const ipt::Block* const> blocks) override {
    for (const ipt::Block* const block : blocks) turns_ += block->address <= loop_ && loop_ < block->end() ? 1 : 0;
  }
  uint64_t turns() const { return turns_; }

 private:
  uint64_t loop_;
  uint64_t turns_ = 0;
};

uint64_t count_turns(Bytes trace, uint64_t address) {
  ipt::AddressSpace code;
  code.place("loop", std::make_shared<ipt::CodeImage>(loop_code(), ipt::CodeImage::Format::kFlat), address);
  ipt::BlockCache cache(code);
  TurnCounter counter(address + prelude().size());
  Progress progress;
  ipt::decode_flow(trace, cache, counter, progress);
  return counter.turns();
}

}  // namespace

KnownLoop trace_known_loop(const ProbeSystem& system) {
  const ProbeTables& tables = require_ipt_driver(system);
  const IptDriver driver(tables);
  const Target self = find_target(tables, tables.processes.own_pid());
  uint64_t address = 0;
  ByteBuffer data;
  driver.start(self, ring_option(kBufferKb));
  try {
    const Status status = tables.processes.run_code(loop_code(), address);
    if (status != Status::kSuccess) throw windows_failure("run the test loop", status);
    data = driver.read(self);
  } catch (const Error&) {
    driver.stop(self);
    throw;
  }
  driver.stop(self);

  KnownLoop result{.turns_run = kTurns, .request_size = driver.request_size()};
  for (const ThreadRing& ring : parse_rings(data)) {
    result.turns_decoded += count_turns(ring.written(), address);
  }
  return result;
}

}  // namespace etwlens::capture
