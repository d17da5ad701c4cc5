#include "service/cli/command_line.h"

#include <algorithm>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "api/routing/problem.h"
#include "api/routing/spelling.h"
#include "service/cli/connection.h"
#include "service/cli/interruption.h"
#include "service/cli/suggestions.h"
#include "service/cli/terminal.h"
#include "storage/os/console.h"
#include "storage/os/failure.h"

namespace etwlens::cli {
namespace {

constexpr size_t kHelpColumn = 26;

void declare(CLI::App& parser, const Option& option) {
  if (option.arity == Option::Arity::kFlag) {
    parser.add_flag(option.name, option.help)->disable_flag_override();
    return;
  }
  CLI::Option* const declared = parser.add_option(option.name, CLI::callback_t(), option.help);
  declared->type_name(option.value_name)->required(option.required);
  if (option.arity != Option::Arity::kMany) return;
  // A named option takes one value each time it is given, so that it leaves the positionals after it alone.
  declared->take_all();
  if (declared->get_positional()) {
    declared->expected(1, -1)->allow_extra_args();
  } else {
    declared->description(option.help + " (may be repeated)");
  }
}

// A command without examples shows the first of each of its subcommands.
std::string help_footer(const Command& command) {
  std::vector<std::string> examples = command.examples;
  for (const Command& inner : command.subcommands) {
    if (command.examples.empty() && !inner.examples.empty()) examples.push_back(inner.examples.front());
  }
  std::string footer = "Examples:";
  for (const std::string& example : examples) footer += fmt::format("\n  {}", example);
  return command.notes.empty() ? footer : fmt::format("{}\n\n{}", footer, command.notes);
}

void declare(CLI::App& parser, const Command& command) {
  parser.allow_windows_style_options(false);  // routes begin with a slash
  parser.allow_extras();                      // reported below, with what was meant
  parser.require_subcommand(0, 1);
  parser.group(command.heading);
  for (const Option& option : command.options) declare(parser, option);
  for (const Command& inner : command.subcommands) declare(*parser.add_subcommand(inner.name, inner.summary), inner);
  parser.footer(help_footer(command));
}

void set_up_help(CLI::App& parser) {
  parser.set_help_flag("-h,--help", "Print this help");
  parser.set_version_flag("--version", "etwlens " ETWLENS_VERSION, "Print the version");
  const auto formatter = parser.get_formatter();
  formatter->column_width(kHelpColumn);
  formatter->label("SUBCOMMAND", "COMMAND");
  formatter->label("Positionals", "Arguments");
  formatter->label("REQUIRED", "");
}

// Reversed, as the parser wants them. `help COMMAND` and Windows' `/?` are other ways to write --help.
std::vector<std::string> words_to_parse(const std::vector<std::string>& arguments) {
  std::vector<std::string> words(arguments.rbegin(), arguments.rend() - 1);
  if (!words.empty() && words.back() == "help") {
    words.pop_back();
    words.insert(words.begin(), "--help");
  }
  std::ranges::replace(words, std::string("/?"), std::string("--help"));
  return words;
}

// The innermost command that was named.
struct Choice {
  const CLI::App& parser;
  const Command& command;
  std::string words;

  std::string help_advice() const { return fmt::format("See `{} --help`.", words); }
};

Choice chosen(const Choice& outer) {
  for (const Command& inner : outer.command.subcommands) {
    const CLI::App& parser = *outer.parser.get_subcommand(inner.name);
    if (parser.parsed()) return chosen({parser, inner, outer.words + ' ' + inner.name});
  }
  return outer;
}

void refuse_extras(const CLI::App& root, const Choice& choice) {
  std::vector<std::string> extras = root.remaining(true);
  std::erase(extras, "--");
  if (extras.empty()) return;
  const std::string& word = extras.front();
  const std::string_view fault = word.starts_with('-') ? "is not an option here"
                                 : choice.command.run  ? "was not expected here"
                                                       : "is not a command";
  const std::optional<std::string> suggestion = suggestion_for(word, choice.command, &choice.parser == &root);
  throw Error(ErrorCode::kInvalidArgument, fmt::format("{} {}.", api::in_quotes(word), fault),
              suggestion ? fmt::format("{} {}", *suggestion, choice.help_advice()) : choice.help_advice());
}

// Two of the parser's messages are for programmers.
std::string as_sentence(const CLI::ParseError& failure) {
  const std::string_view text = failure.what();
  const std::string_view option = text.substr(0, text.find_first_of(": "));
  if (text.find(": 1 required") != std::string_view::npos) return fmt::format("{} needs a value.", option);
  if (text.ends_with("flag override")) return fmt::format("--{} takes no value.", option);
  return fmt::format("{}.", text);
}

Values values_of(const Choice& choice) {
  std::map<std::string, std::vector<std::string>> given;
  for (const Option& option : choice.command.options) {
    const std::vector<std::string>& words = choice.parser.get_option(option.name)->results();
    if (option.arity == Option::Arity::kOne && words.size() > 1) {
      throw Error(ErrorCode::kInvalidArgument, option.name + " is given twice.", "Give it once.");
    }
    given[option.name] = words;
  }
  return Values(std::move(given));
}

ExitCode parse_and_run(const Command& root, const std::vector<std::string>& arguments) {
  CLI::App parser(root.summary, root.name);
  set_up_help(parser);
  declare(parser, root);
  const Choice top{parser, root, root.name};
  try {
    parser.parse(words_to_parse(arguments));
  } catch (const CLI::CallForHelp&) {
    if (const Choice choice = chosen(top); !choice.command.run) refuse_extras(parser, choice);
    os::print(parser.help());
    return ExitCode::kSuccess;
  } catch (const CLI::CallForVersion& version) {
    os::print(std::string(version.what()) + '\n');
    return ExitCode::kSuccess;
  } catch (const CLI::ParseError& failure) {
    refuse_extras(parser, chosen(top));  // a slip is often why something else seems missing
    throw Error(ErrorCode::kInvalidArgument, as_sentence(failure), chosen(top).help_advice());
  }
  const Choice choice = chosen(top);
  refuse_extras(parser, choice);
  if (choice.command.run) return choice.command.run(values_of(choice));
  os::print(parser.help(), os::Stream::kError);
  return ExitCode::kUsage;
}

ExitCode exit_code_of(const Error& error) {
  switch (error.code()) {
    case ErrorCode::kInvalidArgument: return ExitCode::kUsage;
    case ErrorCode::kUnauthorized:
    case ErrorCode::kForbidden: return ExitCode::kDenied;
    default: return ExitCode::kFailure;
  }
}

// Whoever stopped the command or closed its pipe needs no message about it.
ExitCode report_failure(const Error& error, ExitCode code) {
  if (was_interrupted()) return ExitCode::kInterrupted;
  if (error.detail() == os::reader_has_gone().detail()) return ExitCode::kOutputClosed;
  try {
    print_error(error);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the error stream is gone too, and the code has to do
  }
  return code;
}

}  // namespace

ExitCode run_command_line(const Command& root, const std::vector<std::string>& arguments) {
  try {
    return parse_and_run(root, arguments);
  } catch (const NotRunning& error) {
    return report_failure(error, ExitCode::kNotRunning);
  } catch (const std::exception&) {
    const Error error = api::current_error();
    return report_failure(error, exit_code_of(error));
  }
}

}  // namespace etwlens::cli
