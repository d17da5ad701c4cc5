#pragma once

#include <bit>
#include <cstdint>

namespace etwlens::ipt {

// The taken and not-taken bits of one TNT packet, oldest first.
class TntQueue {
 public:
  TntQueue() = default;
  // The highest set bit of `payload`, which is not zero, only marks the start.
  constexpr explicit TntQueue(uint64_t payload) : bits_((payload << 1 | 1) << std::countl_zero(payload)) {}

  constexpr bool empty() const { return bits_ == kEmpty; }

  constexpr bool front() const { return bits_ >> kCapacity != 0; }
  constexpr bool pop() {
    const bool taken = front();
    bits_ <<= 1;
    return taken;
  }

 private:
  static constexpr unsigned kCapacity = 63;
  static constexpr uint64_t kEmpty = uint64_t{1} << kCapacity;

  // From the top down, closed by a set bit: the whole queue fits one register.
  uint64_t bits_ = kEmpty;
};

}  // namespace etwlens::ipt
