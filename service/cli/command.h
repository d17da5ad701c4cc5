#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace etwlens::cli {

enum class ExitCode {
  kSuccess = 0,
  kFailure = 1,     // the work was refused or failed
  kUsage = 2,       // the command line is wrong
  kNotRunning = 3,  // the service cannot be reached
  kDenied = 4,      // the token is missing or wrong, or rights are lacking
  kNoEtw = 5,       // doctor found no ETW to try
  kDamaged = 6,     // check found damage
  // As a shell reports SIGINT and SIGPIPE, on Windows too.
  kInterrupted = 130,
  kOutputClosed = 141,
};

struct Option {
  enum class Arity { kFlag, kOne, kMany };

  std::string name;        // "--view", or "FILE" for a positional
  std::string value_name;  // "VIEW", for the help
  std::string help;
  Arity arity = Arity::kOne;
  bool required = false;
};

// What the user typed, by Option::name, in UTF-8.
class Values {
 public:
  explicit Values(std::map<std::string, std::vector<std::string>> given) : given_(std::move(given)) {}

  const std::vector<std::string>& all(const std::string& name) const { return given_.at(name); }
  bool has(const std::string& name) const { return !all(name).empty(); }
  // For an option that is required.
  const std::string& get(const std::string& name) const { return all(name).at(0); }
  std::optional<std::string> find(const std::string& name) const {
    return has(name) ? std::optional(get(name)) : std::nullopt;
  }

 private:
  std::map<std::string, std::vector<std::string>> given_;
};

// The heading of a command that only a program runs.
constexpr const char* kHiddenFromHelp = "";

// Commands are data, so that one file alone includes the parser. A command has subcommands or `run`. An Error that
// `run` throws is printed with its remedy; kInvalidArgument exits with kUsage.
struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::vector<std::string> examples;
  std::string notes;  // the end of its help
  std::function<ExitCode(const Values& values)> run;
  std::vector<Command> subcommands;
  std::string heading = "Commands";  // under which the help lists it
};

}  // namespace etwlens::cli
