#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace etwlens::ipt {

// The top three bits of an IP packet's header. 5 and 7 are reserved.
enum class IpForm : uint8_t { kNone = 0, kLow16 = 1, kLow32 = 2, kSigned48 = 3, kLow48 = 4, kFull = 6 };

constexpr unsigned kIpFormShift = 5;

constexpr bool is_reserved(IpForm form) {
  return form > IpForm::kLow48 && form != IpForm::kFull;
}

constexpr size_t ip_bytes(IpForm form) {
  constexpr std::array<uint8_t, 8> kBytes = {0, 2, 4, 6, 6, 0, 8, 0};
  return kBytes[static_cast<size_t>(form)];
}

constexpr uint64_t sign_extend_48(uint64_t payload) {
  return static_cast<uint64_t>(static_cast<int64_t>(payload << 16) >> 16);
}

// An IP packet carries only the bytes that differ from the one before.
class LastIp {
 public:
  // At a PSB.
  void reset() {
    value_ = 0;
    known_ = true;
  }
  bool known() const { return known_; }
  uint64_t value() const { return value_; }

  // Nothing if the packet has no address, or only part of one while the rest is unknown.
  std::optional<uint64_t> apply(IpForm form, uint64_t payload) {
    if (form == IpForm::kNone) return std::nullopt;
    if (form == IpForm::kSigned48 || form == IpForm::kFull) {
      value_ = form == IpForm::kFull ? payload : sign_extend_48(payload);
      known_ = true;
    } else {
      value_ = (value_ & ~uint64_t{0} << 8 * ip_bytes(form)) | payload;
    }
    return known_ ? std::optional(value_) : std::nullopt;
  }

 private:
  uint64_t value_ = 0;
  bool known_ = false;
};

}  // namespace etwlens::ipt
