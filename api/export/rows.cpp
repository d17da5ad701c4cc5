#include "api/export/rows.h"

#include <array>

#include <nlohmann/json.hpp>

#include "api/export/csv.h"
#include "api/json_text.h"

namespace etwlens::api {
namespace {

constexpr size_t kMaxCaveatBytes = 4096;

std::string csv_value(const Json& value) {
  if (value.is_null()) return {};
  if (value.is_string()) return csv_text(value.get_ref<const std::string&>());
  return value.is_structured() ? csv_text(json_text(value)) : json_text(value);
}

}  // namespace

const RowFormat* row_format_named(std::string_view name) {
  if (name == kCsv.name) return &kCsv;
  return name == kJsonLines.name ? &kJsonLines : nullptr;
}

void write_csv_row(const Json& values, Output& output) {
  std::string line;
  for (const Json& value : values) line.append(csv_value(value)).push_back(',');
  if (!line.empty()) line.pop_back();
  // Readers skip an empty line.
  output.write(line.append(line.empty() ? "\"\"\n" : "\n"));
}

void write_json_line(const Json& value, Output& output) {
  output.write(json_text(value));
  output.write("\n");
}

void add_caveat_headers(const Json& fields, Reply& reply) {
  constexpr std::array<std::pair<const char*, const char*>, 3> kHeaders = {
      {{"coverage", "Etwlens-Coverage"}, {"not_recorded", "Etwlens-Not-Recorded"}, {"warnings", "Etwlens-Warnings"}}};
  for (const auto& [field, header] : kHeaders) {
    const auto value = fields.find(field);
    if (value == fields.end() || value->empty()) continue;
    const std::string text = json_text(*value, true);
    reply.headers.set(header, text.size() <= kMaxCaveatBytes ? text : R"(["Too many to list. Ask for format=json."])");
  }
}

}  // namespace etwlens::api
