#include "decoder/writers/xpress_compressor.h"

#include <algorithm>

#include "decoder/base/byte_writer.h"
#include "decoder/etl/xpress.h"

namespace etwlens::writers {
namespace {

constexpr size_t kMinMatch = 3;
constexpr size_t kMaxMatch = 0xFFFF + kMinMatch;
constexpr int kFlagsPerWord = 32;
constexpr int kHashBits = 13;

class TokenWriter {
 public:
  TokenWriter() { out_.u32(0); }

  void literal(uint8_t byte) {
    out_.u8(byte);
    add_flag(0);
  }

  void match(size_t distance, size_t length) {
    const size_t extra = length - kMinMatch;
    out_.u16(static_cast<uint16_t>((distance - 1) << 3 | std::min<size_t>(extra, 7)));
    if (extra >= 7) add_nibble(static_cast<uint8_t>(std::min<size_t>(extra - 7, 15)));
    if (extra >= 7 + 15) out_.u8(static_cast<uint8_t>(std::min<size_t>(extra - 7 - 15, 255)));
    if (extra >= 7 + 15 + 255) out_.u16(static_cast<uint16_t>(extra));
    add_flag(1);
  }

  // A match flag with no input left ends the stream.
  ByteBuffer finish() {
    const int unused = kFlagsPerWord - flag_count_;
    out_.patch(flags_at_, static_cast<uint32_t>(((flags_ + 1) << unused) - 1));
    return out_.take();
  }

 private:
  void add_flag(uint64_t flag) {
    flags_ = flags_ << 1 | flag;
    if (++flag_count_ < kFlagsPerWord) return;
    out_.patch(flags_at_, static_cast<uint32_t>(flags_));
    flags_ = 0;
    flag_count_ = 0;
    flags_at_ = out_.size();
    out_.u32(0);
  }

  // Two long matches share a byte.
  void add_nibble(uint8_t nibble) {
    if (nibble_at_ == 0) {
      nibble_at_ = out_.size();
      out_.u8(nibble);
    } else {
      out_.patch(nibble_at_, static_cast<uint8_t>(out_.view()[nibble_at_] | nibble << 4));
      nibble_at_ = 0;
    }
  }

  ByteWriter out_;
  size_t flags_at_ = 0;
  uint64_t flags_ = 0;
  int flag_count_ = 0;
  size_t nibble_at_ = 0;
};

size_t hash_of(const uint8_t* at) {
  return (load<uint32_t>(at) * 2654435761U) >> (32 - kHashBits);
}

size_t match_length(Bytes input, size_t earlier, size_t at) {
  if (earlier == at || at - earlier > etl::XpressStream::kHistory) return 0;
  const Bytes rest = input.subspan(at, std::min(input.size() - at, kMaxMatch));
  return static_cast<size_t>(std::mismatch(rest.begin(), rest.end(), &input[earlier]).first - rest.begin());
}

}  // namespace

// Greedy, with one candidate for each hash.
ByteBuffer compress_xpress(Bytes input) {
  TokenWriter tokens;
  std::vector<size_t> last_seen(size_t{1} << kHashBits);
  for (size_t at = 0; at < input.size();) {
    const size_t earlier =
        at + sizeof(uint32_t) <= input.size() ? std::exchange(last_seen[hash_of(&input[at])], at) : at;
    const size_t length = match_length(input, earlier, at);
    if (length >= kMinMatch) {
      tokens.match(at - earlier, length);
      at += length;
    } else {
      tokens.literal(input[at++]);
    }
  }
  return tokens.finish();
}

}  // namespace etwlens::writers
