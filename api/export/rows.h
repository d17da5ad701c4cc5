#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/json.h"
#include "api/routing/reply.h"

namespace etwlens::api {

// A way to write rows of JSON values, one a line.
struct RowFormat {
  std::string_view name;  // as `format` spells it, and the file's extension
  std::string_view content_type;
};

inline constexpr RowFormat kCsv = {"csv", "text/csv; charset=utf-8"};
inline constexpr RowFormat kJsonLines = {"jsonl", "application/jsonl; charset=utf-8"};

// Null for any other name.
const RowFormat* row_format_named(std::string_view name);

// In CSV, null is an empty field, a list or an object is its JSON, and no text can run as a formula.
void write_csv_row(const Json& values, Output& output);
void write_json_line(const Json& value, Output& output);

// The file has no place for these fields of a reply, so they travel as the headers Etwlens-Coverage and the like.
void add_caveat_headers(const Json& fields, Reply& reply);

}  // namespace etwlens::api
