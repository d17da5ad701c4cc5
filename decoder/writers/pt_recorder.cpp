#include "decoder/writers/pt_recorder.h"

namespace etwlens::writers {

PtRecorder::PtRecorder(uint64_t start, const Options& options) : options_(options) {
  out_.sync(std::nullopt).enable(start);
}

void PtRecorder::conditional(bool taken) {
  bits_ += taken ? 'T' : 'N';
  if (bits_.size() == options_.bits_per_tnt) flushed();
}

void PtRecorder::indirect(uint64_t target) {
  if (options_.defers_tips && !bits_.empty()) {
    deferred_.push_back(target);
  } else {
    flushed().tip(target);
  }
}

void PtRecorder::ret(uint64_t target) {
  if (!calls_.empty() && calls_.pop() == target) {
    conditional(true);
  } else {
    flushed().tip(target);
  }
}

void PtRecorder::far_transfer(uint64_t target) {
  flushed().tip(target);
}

void PtRecorder::interrupt(uint64_t source, uint64_t handler) {
  flushed().fup(source).tip(handler);
}

void PtRecorder::untraced(uint64_t resume) {
  flushed().disable().enable(resume);
}

void PtRecorder::sync(uint64_t address) {
  flushed().sync(address);
  calls_.clear();
}

ByteBuffer PtRecorder::finish(uint64_t address) {
  return flushed().fup(address).disable().take();
}

PtWriter& PtRecorder::flushed() {
  if (!bits_.empty()) out_.tnt(bits_);
  for (const uint64_t target : deferred_) out_.tip(target);
  bits_.clear();
  deferred_.clear();
  return out_;
}

}  // namespace etwlens::writers
