#include "decoder/unwind/epilog.h"

#include <algorithm>
#include <initializer_list>

namespace etwlens::unwind {
namespace {

constexpr uint8_t kRexW = 0x48;

class EpilogParser {
 public:
  explicit EpilogParser(Bytes code) : code_(code) {}

  std::optional<Epilog> parse(uint8_t frame_register) {
    Epilog epilog;
    std::optional<int64_t> adjustment = 0;
    if (const size_t width = take_add(); width != 0) {
      adjustment = take_number(width);
    } else if (const size_t offset_width = take_lea(frame_register); offset_width != 0) {
      epilog.starts_from_frame_register = true;
      adjustment = take_number(offset_width);
    }
    if (!adjustment) return std::nullopt;
    epilog.adjustment = *adjustment;
    while (const std::optional<uint8_t> reg = take_pop()) epilog.pops.push_back(*reg);
    if (take_return() || take_indirect_jump()) return epilog;
    const size_t width = take_direct_jump();
    const std::optional<int64_t> distance = width != 0 ? take_number(width) : std::nullopt;
    if (!distance) return std::nullopt;
    epilog.jump = static_cast<int64_t>(at_) + *distance;
    return epilog;
  }

 private:
  bool take(std::initializer_list<int> bytes) {
    const Bytes rest = code_.subspan(at_);
    if (rest.size() < bytes.size() || !std::equal(bytes.begin(), bytes.end(), rest.begin())) return false;
    at_ += bytes.size();
    return true;
  }

  std::optional<int64_t> take_number(size_t width) {
    if (code_.size() - at_ < width) return std::nullopt;
    const uint8_t* const first = &code_[at_];
    at_ += width;
    return width == 1 ? int64_t{load<int8_t>(first)} : int64_t{load<int32_t>(first)};
  }

  // These three stop before the number that ends the instruction, and give its width, or 0 for another instruction.
  size_t take_add() {
    if (take({kRexW, 0x83, 0xC4})) return 1;
    return take({kRexW, 0x81, 0xC4}) ? 4 : 0;
  }

  size_t take_lea(uint8_t base) {
    const auto take_mode = [&](int mode) {
      const int rex = kRexW | base >> 3;
      const int modrm = mode << 6 | 0x20 | (base & 7);
      // r12 needs a SIB byte.
      return (base & 7) == 4 ? take({rex, 0x8D, modrm, 0x24}) : take({rex, 0x8D, modrm});
    };
    if (base == 0) return 0;
    if (take_mode(1)) return 1;
    return take_mode(2) ? 4 : 0;
  }

  size_t take_direct_jump() {
    if (take({0xEB})) return 1;
    return take({0xE9}) ? 4 : 0;
  }

  std::optional<uint8_t> take_pop() {
    for (uint8_t reg = 0; reg < 8; ++reg) {
      if (take({0x58 + reg})) return reg;
      if (take({0x41, 0x58 + reg})) return static_cast<uint8_t>(reg + 8);
    }
    return std::nullopt;
  }

  bool take_return() { return take({0xC3}) || take({0xC2}) || take({0xF3, 0xC3}) || take({0xF2, 0xC3}); }

  // A needless REX.W tells a tail call from the jump of a switch.
  bool take_indirect_jump() {
    const Bytes rest = code_.subspan(at_);
    if (rest.size() >= 3 && (rest[0] & 0xF8) == kRexW && rest[1] == 0xFF) return (rest[2] >> 3 & 7) == 4;
    return take({0xFF, 0x25});
  }

  Bytes code_;
  size_t at_ = 0;
};

}  // namespace

std::optional<Epilog> parse_epilog(Bytes code, uint8_t frame_register) {
  return EpilogParser(code).parse(frame_register);
}

}  // namespace etwlens::unwind
