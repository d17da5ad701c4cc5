#pragma once

#include <stdexcept>
#include <string_view>

#include "decoder/base/error.h"

namespace etwlens::testing {

// The Error that `action` throws. Fails the test if it throws none, or one without a remedy.
template <typename Action>
Error error_from(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.remedy().empty()) throw std::logic_error("no remedy for: " + error.detail());
    return error;
  }
  throw std::logic_error("an Error was expected");
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace etwlens::testing
