#include "service/cli/paste_lines.h"

#include <algorithm>

#include <fmt/core.h>

#include "api/routing/target.h"

namespace etwlens::cli {
namespace {

struct Shell {
  std::string_view curl;
  std::string_view call_operator;
  std::string_view token_variable;
  std::string_view quote_in_quotes;
};

#ifdef _WIN32
constexpr Shell kShell = {"curl.exe", "& ", "$env:ETWLENS_TOKEN", "''"};  // PowerShell
#else
constexpr Shell kShell = {"curl", "", "$ETWLENS_TOKEN", R"('\'')"};
#endif

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char letter) { return api::percent_encode({&letter, 1}).size() == 1 || letter == '/'; };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? kShell.quote_in_quotes : std::string_view(&letter, 1);
  return word + '\'';
}

}  // namespace

std::string PasteLines::client(std::string_view command) const {
  return fmt::format("{}{} {} --data-dir {}", kShell.call_operator, shell_word(program_), command,
                     shell_word(data_folder_));
}

std::string PasteLines::curl(std::string_view host, std::string_view route, bool token_is_in_variable) const {
  const std::string token = token_is_in_variable ? std::string(kShell.token_variable) : "$(" + client("token") + ')';
  return fmt::format("{} -H \"Authorization: Bearer {}\" http://{}/api/v1{}", kShell.curl, token, host, route);
}

}  // namespace etwlens::cli
