#pragma once

#include <optional>
#include <string>

#include "decoder/base/error.h"
#include "service/config/symbol_choices.h"

namespace etwlens::host {

// What Windows is told to run.
struct Installation {
  std::string program;
  std::string data_folder;
  std::optional<uint16_t> port;   // in place of the configuration's
  config::SymbolChoices symbols;  // likewise

  // Each path is in quotes. Else Windows would try C:\Program.exe first.
  std::string command_line() const;
  // Nothing for a line that command_line() did not write.
  static std::optional<Installation> parse(std::string_view command_line);

  friend bool operator==(const Installation&, const Installation&) = default;
};

// The same choices in a form that can stand in a service's command line. Throws kInvalidArgument if they are faulty, or
// hold a password, as every user can read that line.
config::SymbolChoices installable(config::SymbolChoices symbols);

// Windows keeps only a number for a service that failed, so the service leaves the words in its data folder.
void note_failure(const std::string& data_folder, const Error& error);
void forget_failure(const std::string& data_folder);
std::optional<Error> noted_failure(const std::string& data_folder);

}  // namespace etwlens::host
