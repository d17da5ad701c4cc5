#include "api/export/folded.h"

#include <algorithm>

#include "api/printable.h"

namespace etwlens::api {

std::string folded_name(std::string_view name) {
  std::string text = printable(name);
  std::ranges::replace(text, ';', ':');
  return text;
}

void write_folded_stack(std::span<const std::string_view> names, uint64_t amount, const TextSink& sink) {
  std::string line;
  for (size_t depth = names.size(); depth-- > 0;) line.append(names[depth]).push_back(depth != 0 ? ';' : ' ');
  sink(line.append(std::to_string(amount)).append("\n"));
}

}  // namespace etwlens::api
