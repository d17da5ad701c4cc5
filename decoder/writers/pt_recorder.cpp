#include "decoder/writers/pt_recorder.h"

#include <utility>

namespace etwlens::writers {
namespace {

// The TSC runs at the core's speed, and the crystal at a quarter of 100 MHz. An MTC comes every 8 of its ticks.
constexpr uint64_t kBusTicksPerCrystalTick = 4;
constexpr uint64_t kCrystalTicksPerMtc = 8;

}  // namespace

PtRecorder::PtRecorder(uint64_t start, const Options& options) : options_(options), mode_(options.mode) {
  write_status(std::nullopt);
  out_.enable(start);
}

void PtRecorder::conditional(bool taken) {
  if (bits_.empty()) timed();
  bits_ += taken ? 'T' : 'N';
  if (bits_.size() == options_.bits_per_tnt) flushed();
}

void PtRecorder::indirect(uint64_t target) {
  if (options_.defers_tips && !bits_.empty()) {
    deferred_.push_back(target);
  } else {
    timed().tip(target);
  }
}

void PtRecorder::ret(uint64_t target) {
  if (!calls_.empty() && calls_.pop() == target) {
    conditional(true);
  } else {
    timed().tip(target);
  }
}

void PtRecorder::far_transfer(uint64_t target) {
  timed().tip(target);
}

void PtRecorder::far_transfer(uint64_t target, ipt::Mode mode) {
  flushed();
  if (std::exchange(mode_, mode) != mode) out_.mode(mode);
  far_transfer(target);
}

void PtRecorder::interrupt(uint64_t source, uint64_t handler) {
  timed().fup(source).tip(handler);
}

void PtRecorder::untraced(uint64_t resume) {
  timed().disable().enable(resume);
}

void PtRecorder::sync(uint64_t address) {
  write_status(address);
  calls_.clear();
}

void PtRecorder::begin_transaction(uint64_t address) {
  timed().transaction_begin().fup(address);
}

void PtRecorder::commit_transaction(uint64_t address) {
  timed().transaction_commit().fup(address);
}

void PtRecorder::abort_transaction(uint64_t address, uint64_t fallback) {
  timed().transaction_abort().fup(address).tip(fallback);
}

void PtRecorder::spend(uint64_t cycles) {
  if (options_.core_ratio == 0) return;
  flushed();
  const uint64_t period = options_.core_ratio * kBusTicksPerCrystalTick * kCrystalTicksPerMtc;
  const uint64_t until = cycles_ + cycles;
  for (uint64_t count = cycles_ / period + 1; count * period <= until; ++count) {
    cycles_ = count * period;
    timed().mtc(static_cast<uint8_t>(count));
  }
  cycles_ = until;
}

ByteBuffer PtRecorder::finish(uint64_t address) {
  return timed().fup(address).disable().take();
}

PtWriter& PtRecorder::flushed() {
  if (!bits_.empty()) out_.tnt(bits_);
  for (const uint64_t target : deferred_) out_.tip(target);
  bits_.clear();
  deferred_.clear();
  return out_;
}

PtWriter& PtRecorder::timed() {
  flushed();
  if (cycles_ > written_cycles_) out_.cyc(cycles_ - written_cycles_);
  written_cycles_ = cycles_;
  return out_;
}

void PtRecorder::write_status(std::optional<uint64_t> address) {
  timed().psb();
  if (options_.core_ratio != 0) {
    const uint64_t tick = options_.core_ratio * kBusTicksPerCrystalTick;
    out_.tsc(cycles_).tma(static_cast<uint16_t>(cycles_ / tick), static_cast<uint16_t>(cycles_ % tick));
    out_.cbr(options_.core_ratio);
  }
  out_.mode(mode_);
  if (address) out_.fup(*address);
  out_.psbend();
}

}  // namespace etwlens::writers
