#pragma once

#include <string_view>
#include <vector>

#include "decoder/base/text.h"

namespace etwlens::symbols {

// Collects what has a name. What differs from it in case alone counts only if nothing has it exactly.
template <typename Item>
class NameSearch {
 public:
  explicit NameSearch(std::string_view wanted) : wanted_(wanted) {}

  void offer(std::string_view name, const Item& item) {
    if (equals_ignoring_case(name, wanted_)) (name == wanted_ ? exact_ : alike_).push_back(item);
  }
  const std::vector<Item>& found() const { return exact_.empty() ? alike_ : exact_; }

 private:
  std::string_view wanted_;
  std::vector<Item> exact_;
  std::vector<Item> alike_;
};

}  // namespace etwlens::symbols
