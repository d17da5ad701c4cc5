#include "decoder/etl/xpress.h"

#include <algorithm>

namespace etwlens::etl {
namespace {

constexpr size_t kInputStep = 24 << 10;
// One step reads at most a flag word, 32 literals and a match. The input has this much room behind it.
constexpr size_t kMaxStep = 64;
constexpr uint64_t kNoFlags = uint64_t{1} << 63;
constexpr size_t kMinMatch = 3;

// The length of a match whose three bits were all set.
size_t read_long_length(const uint8_t*& in, int& nibble) {
  size_t length = 0;
  if (nibble < 0) {
    length = *in & 0x0FU;
    nibble = *in++ >> 4;
  } else {
    length = static_cast<size_t>(nibble);
    nibble = -1;
  }
  if (length < 15) return length + 7 + kMinMatch;
  length = *in++;
  if (length < 255) return length + 15 + 7 + kMinMatch;
  length = load<uint16_t>(in);
  in += sizeof(uint16_t);
  if (length == 0) {
    length = load<uint32_t>(in);
    in += sizeof(uint32_t);
  }
  return length + kMinMatch;
}

template <size_t kWidth>
void copy_in_steps(uint8_t* out, size_t distance, size_t length) {
  for (const uint8_t* end = out + length; out < end; out += kWidth) std::memcpy(out, out - distance, kWidth);
}

// A match may overlap its own output, so no step is wider than the distance.
inline void copy_match(uint8_t* out, size_t distance, size_t length) {
  if (distance >= 32) {
    copy_in_steps<32>(out, distance, length);
  } else if (distance >= 8) {
    copy_in_steps<8>(out, distance, length);
  } else {
    copy_in_steps<1>(out, distance, length);
  }
}

}  // namespace

void XpressStream::open(uint64_t offset, uint64_t size) {
  offset_ = offset;
  unread_ = size;
  position_ = filled_ = 0;
  state_ = {.flags = kNoFlags};
  damaged_ = false;
  input_.resize(std::max<size_t>(input_.size(), std::min<uint64_t>(size, kInputStep) + kMaxStep));
}

size_t XpressStream::expand(uint8_t* window, size_t from, size_t to) {
  const size_t carried = std::min(state_.length, to - from);
  copy_match(window + from, state_.distance, carried);
  state_.length -= carried;
  uint8_t* out = window + from + carried;
  while (out < window + to && !damaged_ && refill()) out = expand_tokens(window, out, window + to);
  return static_cast<size_t>(out - window);
}

// Whether any input is left.
bool XpressStream::refill() {
  if (unread_ > 0 && filled_ - position_ <= kMaxStep) {
    std::memmove(input_.data(), &input_[position_], filled_ - position_);
    filled_ -= position_;
    position_ = 0;
    const size_t wanted = std::min<uint64_t>(unread_, input_.size() - kMaxStep - filled_);
    const size_t got = source_->read_at(offset_, MutableBytes(input_).subspan(filled_, wanted));
    offset_ += got;
    filled_ += got;
    unread_ = got < wanted ? 0 : unread_ - got;
  }
  return position_ < filled_;
}

// Each step is a run of literals and the match after it.
uint8_t* XpressStream::expand_tokens(const uint8_t* window, uint8_t* out, const uint8_t* out_end) {
  State state = state_;
  const uint8_t* in = &input_[position_];
  const uint8_t* const in_end = &input_[filled_];
  const uint8_t* const last_step = unread_ > 0 ? in_end - kMaxStep : in_end;
  while (in < last_step) {
    if (state.flags == kNoFlags) {
      state.flags = uint64_t{load<uint32_t>(in)} << 32 | uint64_t{1} << 31;
      in += sizeof(uint32_t);
    }
    const ptrdiff_t room = std::max<ptrdiff_t>(0, std::min(in_end - in, out_end - out));
    const ptrdiff_t literals = std::min<ptrdiff_t>(std::countl_zero(state.flags), room);
    std::memcpy(out, in, 32);
    in += literals;
    out += literals;
    state.flags <<= literals;
    if (literals == room) break;
    if (state.flags == kNoFlags) continue;

    state.flags <<= 1;
    const size_t match = load<uint16_t>(in);
    in += sizeof(uint16_t);
    state.distance = (match >> 3) + 1;
    const size_t length = (match & 7) < 7 ? (match & 7) + kMinMatch : read_long_length(in, state.nibble);
    if (in > in_end || state.distance > static_cast<size_t>(out - window)) {
      damaged_ = true;
      break;
    }
    const size_t copied = std::min(length, static_cast<size_t>(out_end - out));
    copy_match(out, state.distance, copied);
    out += copied;
    state.length = length - copied;
    if (out == out_end) break;
  }
  position_ = static_cast<size_t>(std::min(in, in_end) - input_.data());
  state_ = state;
  return out;
}

}  // namespace etwlens::etl
