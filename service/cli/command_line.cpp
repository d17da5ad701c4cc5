#include "service/cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "api/routing/problem.h"
#include "api/routing/spelling.h"
#include "service/cli/connection.h"
#include "service/cli/terminal.h"
#include "storage/os/console.h"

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
  if (declared->get_positional()) declared->expected(1, -1)->allow_extra_args();
}

void declare(CLI::App& parser, const Command& command) {
  parser.allow_windows_style_options(false);  // routes begin with a slash
  parser.allow_extras();                      // reported below, with what was meant
  parser.require_subcommand(0, 1);
  if (command.is_hidden) parser.group("");
  for (const Option& option : command.options) declare(parser, option);
  for (const Command& inner : command.subcommands) declare(*parser.add_subcommand(inner.name, inner.summary), inner);
  std::string footer = command.examples.empty() ? "" : "Examples:";
  for (const std::string& example : command.examples) footer += "\n  " + example;
  parser.footer(footer);
}

// The innermost command that was named.
struct Choice {
  const CLI::App& parser;
  const Command& command;
  std::string words;

  std::string help_advice() const { return "See `" + words + " --help`."; }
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
  std::vector<std::string> known;
  known.reserve(choice.command.subcommands.size() + choice.command.options.size());
  for (const Command& inner : choice.command.subcommands) {
    if (!inner.is_hidden) known.push_back(inner.name);
  }
  for (const Option& option : choice.command.options) {
    if (option.name.starts_with('-')) known.push_back(option.name);
  }
  std::string advice;
  if (const std::optional<std::string> nearest = api::nearest_name(extras.front(), known)) {
    advice = *nearest == extras.front() ? "Put it after the command. " : "Did you mean " + *nearest + "? ";
  } else if (choice.command.run && !extras.front().starts_with('-')) {
    advice = "Put text that has spaces in quotes. ";
  }
  throw Error(ErrorCode::kInvalidArgument, api::in_quotes(extras.front()) + " was not expected here.",
              advice + choice.help_advice());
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
  parser.set_version_flag("--version", "etwlens " ETWLENS_VERSION, "Print the version and exit");
  parser.get_formatter()->column_width(kHelpColumn);
  parser.get_formatter()->label("SUBCOMMAND", "COMMAND");
  declare(parser, root);
  const Choice top{parser, root, root.name};
  try {
    parser.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend() - 1));  // it wants them reversed
  } catch (const CLI::CallForHelp&) {
    os::print(parser.help());
    return ExitCode::kSuccess;
  } catch (const CLI::CallForVersion& version) {
    os::print(std::string(version.what()) + '\n');
    return ExitCode::kSuccess;
  } catch (const CLI::ParseError& failure) {
    throw Error(ErrorCode::kInvalidArgument, std::string(failure.what()) + '.', chosen(top).help_advice());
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

}  // namespace

ExitCode run_command_line(const Command& root, const std::vector<std::string>& arguments) {
  try {
    return parse_and_run(root, arguments);
  } catch (const NotRunning& error) {
    print_error(error);
    return ExitCode::kNotRunning;
  } catch (const std::exception&) {
    const Error error = api::current_error();
    print_error(error);
    return exit_code_of(error);
  }
}

}  // namespace etwlens::cli
