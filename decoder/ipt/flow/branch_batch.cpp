#include "decoder/ipt/flow/branch_batch.h"

#include <algorithm>

namespace etwlens::ipt {
namespace {

constexpr size_t kLongestTip = 9;

// What a packet's first byte tells. All the frequent packets then take the same steps, with no branch to mispredict.
struct HeaderFacts {
  uint64_t address_mask = 0;  // of the bytes that a TIP replaces
  uint8_t size = 0;           // 0 for a packet that ends a batch
  uint8_t bits = 0;           // the oldest lowest
  uint8_t bit_count = 0;
  uint8_t target_count = 0;
  // The packet needs a second look if the byte after its header, with kAlwaysSet, has any of these bits.
  uint16_t odd_bits = 0;
};

constexpr uint16_t kAlwaysSet = 0x100;
constexpr uint8_t kSigned48Tip = opcodes::kTip | static_cast<uint8_t>(IpForm::kSigned48) << kIpFormShift;

constexpr HeaderFacts facts_of_header(uint8_t header) {
  if (header == opcodes::kPad) return {.size = 1};
  if (header == opcodes::kMtc) return {.size = 2};
  if (header == opcodes::kTsc) return {.size = 8};
  if ((header & opcodes::kCycMask) == opcodes::kCycMask) {
    return (header & 4) == 0 ? HeaderFacts{.size = 1} : HeaderFacts{.size = 2, .odd_bits = 1};
  }
  if (header % 2 == 0 && header != opcodes::kExtended) {
    HeaderFacts facts{.size = 1};
    for (TntQueue bits(header >> 1); !bits.empty(); ++facts.bit_count) {
      if (bits.pop()) facts.bits |= static_cast<uint8_t>(1 << facts.bit_count);
    }
    return facts;
  }
  const size_t bytes = ip_bytes(static_cast<IpForm>(header >> kIpFormShift));
  if ((header & opcodes::kIpMask) != opcodes::kTip || bytes == 0) return {.odd_bits = kAlwaysSet};
  return {.address_mask = ~uint64_t{0} >> (64 - 8 * bytes),
          .size = static_cast<uint8_t>(1 + bytes),
          .target_count = 1,
          .odd_bits = header == kSigned48Tip ? kAlwaysSet : uint16_t{0}};
}

constexpr std::array<HeaderFacts, 256> kHeaderFacts = [] {
  std::array<HeaderFacts, 256> facts;
  for (size_t header = 0; header < facts.size(); ++header)
    facts[header] = facts_of_header(static_cast<uint8_t>(header));
  return facts;
}();

// On their own, the sizes are found sooner, and each packet has to wait for the size of the one before.
constexpr std::array<uint8_t, 256> kHeaderSizes = [] {
  std::array<uint8_t, 256> sizes{};
  std::ranges::transform(kHeaderFacts, sizes.begin(), &HeaderFacts::size);
  return sizes;
}();

}  // namespace

// A local object, so that its state stays in registers.
class BranchBatch::Writer {
 public:
  explicit Writer(BranchBatch& batch) : bytes_(batch.bits_.data()), target_(batch.targets_.data()) {}

  // At most 8 bits; with none, this changes nothing.
  void add_bits(uint64_t bits, uint32_t count) {
    const uint32_t filled = count_ % 8;
    pending_ |= bits << filled;
    std::memcpy(bytes_ + count_ / 8, &pending_, sizeof(pending_));
    pending_ >>= (filled + count) & 8;
    earliest_ = count != 0 ? count_ : earliest_;
    count_ += count;
  }

  void add_packet(TntQueue bits) {
    const uint32_t start = count_;
    while (!bits.empty()) add_bits(bits.pop() ? 1 : 0, 1);
    earliest_ = start;
  }

  // With a `count` of 0, the next target overwrites it.
  void add_target(uint64_t address, size_t count) {
    *target_ = {address, count_, earliest_};
    target_ += count;
  }

  const Target* next_target() const { return target_; }

 private:
  uint8_t* bytes_;
  Target* target_;
  uint64_t pending_ = 0;  // the bits of the last byte
  uint32_t count_ = 0;
  uint32_t earliest_ = 0;
};

void BranchBatch::fill(TntQueue unused, CueReader& cues, size_t bytes) {
  Writer out(*this);
  out.add_packet(unused);
  if (cues.current().kind == CueKind::kBits) {
    out.add_packet(TntQueue(cues.current().value));
  } else {
    out.add_target(cues.current().value, 1);
  }

  // A walk starts from an address, so the last one is known.
  uint64_t address = cues.packets().last_address();
  const Bytes rest = cues.packets().rest();
  const uint8_t* at = rest.data();
  const uint8_t* const end = at + std::min({bytes, kMaxBytes, rest.size() - std::min(rest.size(), kLongestTip)});
  for (; at < end; at += kHeaderSizes[*at]) {
    const HeaderFacts& facts = kHeaderFacts[*at];
    const auto payload = load<uint64_t>(at + 1);
    if (static_cast<uint16_t>(payload) == opcodes::kOverflowPacket) break;  // it may have cut a CYC short
    if (((payload | kAlwaysSet) & facts.odd_bits) != 0) [[unlikely]] {
      if (*at != kSigned48Tip) break;
      address = sign_extend_48(payload);
    }
    address ^= (address ^ payload) & facts.address_mask;
    out.add_bits(facts.bits, facts.bit_count);
    out.add_target(address, facts.target_count);
  }
  out.add_target(0, 0);
  target_count_ = static_cast<size_t>(out.next_target() - targets_.data());
  cues.packets().skip(static_cast<size_t>(at - rest.data()), address);
  cues.advance();
}

TntQueue BranchBatch::replay(TntQueue unused, CueReader& cues, uint32_t used_bits, size_t used_targets) {
  while (used_bits > 0 || used_targets > 0) {
    if (used_bits > 0 && !unused.empty()) {
      unused.pop();
      --used_bits;
      continue;
    }
    if (cues.current().kind == CueKind::kBits) {
      unused = TntQueue(cues.current().value);
    } else {
      --used_targets;
    }
    cues.advance();
  }
  return unused;
}

}  // namespace etwlens::ipt
