#pragma once

#include <array>
#include <span>
#include <string_view>

#include "decoder/dump/codes.h"

// How the tables of exceptions and of bug checks are written.
namespace etwlens::dump {

struct ValueName {
  uint64_t value = 0;
  std::string_view name;
};

struct ParameterRow {
  enum class Holds : uint8_t { kNumber, kCode, kStatus };

  std::string_view meaning;
  Holds holds = Holds::kNumber;
  std::span<const ValueName> names;
};

struct CodeRow {
  uint32_t code = 0;
  std::string_view name;
  std::string_view meaning;
  std::array<ParameterRow, 4> parameters{};
};

constexpr ParameterRow code_at(std::string_view meaning) {
  return {meaning, ParameterRow::Holds::kCode};
}

constexpr ParameterRow status_of(std::string_view meaning) {
  return {meaning, ParameterRow::Holds::kStatus};
}

constexpr ParameterRow one_of(std::string_view meaning, std::span<const ValueName> names) {
  return {meaning, ParameterRow::Holds::kNumber, names};
}

// Why __fastfail was called, in a process or in the kernel.
std::span<const ValueName> fast_fail_reasons();

// `row` may be null.
Explanation explain_row(const CodeRow* row, std::span<const uint64_t> values);

}  // namespace etwlens::dump
