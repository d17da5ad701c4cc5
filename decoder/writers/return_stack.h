#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace etwlens::writers {

// The processor compresses a return only if it matches one of the newest 64 calls; older ones fall out.
template <typename Call>
class ReturnStack {
 public:
  static constexpr uint32_t kCapacity = 64;

  bool empty() const { return size_ == 0; }
  void clear() { size_ = 0; }

  void push(Call call) {
    calls_[top_++ % kCapacity] = call;
    size_ = std::min(size_ + 1, kCapacity);
  }

  // The stack is not empty.
  Call pop() {
    --size_;
    return calls_[--top_ % kCapacity];
  }

 private:
  std::array<Call, kCapacity> calls_{};
  uint32_t top_ = 0;
  uint32_t size_ = 0;
};

}  // namespace etwlens::writers
