#include "decoder/dump/code_tables.h"

#include <algorithm>

namespace etwlens::dump {
namespace {

ExplainedParameter explain_parameter(const ParameterRow& row, uint64_t value) {
  ExplainedParameter parameter{value, std::string(row.meaning), "", row.holds == ParameterRow::Holds::kCode};
  if (row.holds == ParameterRow::Holds::kStatus) parameter.reading = exception_name(static_cast<uint32_t>(value));
  if (const auto named = std::ranges::find(row.names, value, &ValueName::value); named != row.names.end()) {
    parameter.reading = named->name;
  }
  return parameter;
}

}  // namespace

Explanation explain_row(const CodeRow* row, std::span<const uint64_t> values) {
  const CodeRow known = row != nullptr ? *row : CodeRow();
  Explanation explanation{std::string(known.name), std::string(known.meaning)};
  explanation.parameters.reserve(values.size());
  for (size_t index = 0; index < values.size(); ++index) {
    const ParameterRow parameter = index < known.parameters.size() ? known.parameters[index] : ParameterRow();
    explanation.parameters.push_back(explain_parameter(parameter, values[index]));
  }
  return explanation;
}

}  // namespace etwlens::dump
