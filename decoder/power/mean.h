#pragma once

#include <optional>

namespace etwlens::power {

class Mean {
 public:
  template <typename Value, typename Weight = int>
  void add(Value value, Weight weight = 1) {
    sum_ += static_cast<double>(value) * static_cast<double>(weight);
    weight_ += static_cast<double>(weight);
  }

  double sum() const { return sum_; }
  // Nothing until something with weight was added.
  std::optional<double> value() const { return weight_ > 0 ? std::optional(sum_ / weight_) : std::nullopt; }

 private:
  double sum_ = 0;
  double weight_ = 0;
};

}  // namespace etwlens::power
