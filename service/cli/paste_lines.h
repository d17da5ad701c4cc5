#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace etwlens::cli {

// Command lines that can be pasted as they are into PowerShell, or on Linux into sh. None shows the token.
class PasteLines {
 public:
  PasteLines(std::string program, std::string data_folder)
      : program_(std::move(program)), data_folder_(std::move(data_folder)) {}

  std::string client(std::string_view command) const;
  std::string curl(std::string_view host, std::string_view route, bool token_is_in_variable) const;

 private:
  std::string program_;
  std::string data_folder_;
};

}  // namespace etwlens::cli
