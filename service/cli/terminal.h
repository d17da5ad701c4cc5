#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "api/json.h"
#include "decoder/base/error.h"

// Output that may hold text from traces. None of it puts a control character on a terminal.
namespace etwlens::cli {

// "1 event", "2 events".
std::string counted(uint64_t count, std::string_view noun);

// A file or a pipe gets the text unchanged.
void print_lines(std::string_view text);
// Indented on a terminal.
void print_json(const api::Json& json);
// Both go to the error stream.
void print_note(std::string_view text);
void print_error(const Error& error);

// One line of the error stream, redrawn in place and wiped at the end. Only a terminal gets it.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(std::string_view activity, double fraction);

 private:
  void draw(const std::string& line);

  std::string shown_;
};

}  // namespace etwlens::cli
