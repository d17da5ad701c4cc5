#include "service/cli/option_values.h"

#include <algorithm>

#include <fmt/core.h>

#include "api/routing/spelling.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens::cli {
namespace {

Error wrong_value(const Values& values, const std::string& option, const std::string& remedy) {
  return {ErrorCode::kInvalidArgument, fmt::format("{} cannot be {}.", option, api::in_quotes(values.get(option))),
          remedy};
}

}  // namespace

std::string chosen_word(const Values& values, const std::string& option, const std::vector<std::string>& choices) {
  std::string word = to_lower_ascii(values.find(option).value_or(choices.front()));
  if (std::ranges::find(choices, word) != choices.end()) return word;
  throw wrong_value(values, option, fmt::format("Choose {}.", api::list_of(choices, "or")));
}

std::optional<uint64_t> given_number(const Values& values, const std::string& option, uint64_t most) {
  if (!values.has(option)) return std::nullopt;
  const std::optional<uint64_t> number = parse_unsigned(values.get(option));
  if (number && *number <= most) return number;
  throw wrong_value(values, option,
                    number ? fmt::format("Give a number up to {}.", most) : "Give a whole number, 0 or more.");
}

std::optional<int64_t> given_signed_number(const Values& values, const std::string& option) {
  if (!values.has(option)) return std::nullopt;
  const std::string_view text = values.get(option);
  const bool is_negative = text.starts_with('-');
  const std::optional<uint64_t> size = parse_unsigned(text.substr(is_negative ? 1 : 0));
  if (!size || *size > INT64_MAX) throw wrong_value(values, option, "Give a whole number.");
  return static_cast<int64_t>(*size) * (is_negative ? -1 : 1);
}

void refuse_together(const Values& values, const std::string& one, const std::string& other) {
  if (!values.has(one) || !values.has(other)) return;
  throw Error(ErrorCode::kInvalidArgument, fmt::format("{} and {} do not go together.", one, other),
              "Give one of them.");
}

}  // namespace etwlens::cli
