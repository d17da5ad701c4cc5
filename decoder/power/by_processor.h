#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace etwlens::power {

constexpr size_t kMaxProcessors = 4096;

// A value for each processor that has been met. Numbers are below kMaxProcessors.
template <typename T>
class ByProcessor {
 public:
  // Makes the value if need be.
  T& operator[](uint16_t cpu) {
    if (cpu >= values_.size()) values_.resize(size_t{cpu} + 1);
    if (!values_[cpu]) {
      values_[cpu].emplace();
      ++count_;
    }
    return *values_[cpu];
  }

  const T* find(uint16_t cpu) const { return cpu < values_.size() && values_[cpu] ? &*values_[cpu] : nullptr; }
  size_t count() const { return count_; }

  // Calls visit(cpu, value), from processor 0 up.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (size_t cpu = 0; cpu < values_.size(); ++cpu) {
      if (values_[cpu]) visit(static_cast<uint16_t>(cpu), *values_[cpu]);
    }
  }

 private:
  std::vector<std::optional<T>> values_;
  size_t count_ = 0;
};

}  // namespace etwlens::power
