#include "api/export/csv.h"

namespace etwlens::api {

std::string csv_text(std::string_view text) {
  const size_t first = text.find_first_not_of(' ');
  const bool is_formula = first != std::string::npos && text.find_first_of("=+-@\t\r\n") == first;
  // Spreadsheets in many countries split at semicolons.
  if (!is_formula && !text.empty() && text.find_first_of(",;\"\t\r\n") == std::string::npos) return std::string(text);
  std::string field = is_formula ? "\"'" : "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

}  // namespace etwlens::api
