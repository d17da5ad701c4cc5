#include "service/cli/suggestions.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "api/routing/spelling.h"

namespace etwlens::cli {
namespace {

std::vector<std::string> words_taken_by(const Command& command, bool is_root) {
  std::vector<std::string> words;
  for (const Command& inner : command.subcommands) {
    if (inner.heading != kHiddenFromHelp) words.push_back(inner.name);
  }
  for (const Option& option : command.options) {
    if (option.name.starts_with('-')) words.push_back(option.name);
  }
  words.emplace_back("--help");
  if (is_root) words.emplace_back("--version");
  return words;
}

// Without the dashes, which all options share and which would make any two seem alike.
std::optional<std::string> nearest_word(const std::string& word, const std::vector<std::string>& known) {
  const auto bare = [](const std::string& text) {
    return text.substr(std::min(text.find_first_not_of('-'), text.size()));
  };
  std::vector<std::string> names(known.size());
  std::ranges::transform(known, names.begin(), bare);
  const std::optional<std::string> nearest = api::nearest_name(bare(word), names);
  if (!nearest) return std::nullopt;
  return *std::ranges::find(known, *nearest, bare);
}

// "service install" for "install".
std::optional<std::string> nested_command_named(const std::string& word, const Command& command) {
  for (const Command& outer : command.subcommands) {
    for (const Command& inner : outer.subcommands) {
      if (inner.name == word && inner.heading != kHiddenFromHelp) return fmt::format("{} {}", outer.name, word);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> suggestion_for(const std::string& word, const Command& command, bool is_root) {
  const std::string name = word.substr(0, word.find('='));
  std::optional<std::string> meant = nested_command_named(name, command);
  if (!meant) meant = nearest_word(name, words_taken_by(command, is_root));
  if (meant) return *meant == name ? "Put it after the command." : fmt::format("Did you mean {}?", *meant);
  if (command.run && !word.starts_with('-')) return "Put text that has spaces in quotes.";
  return std::nullopt;
}

}  // namespace etwlens::cli
