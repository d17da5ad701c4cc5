#include "service/cli/terminal.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/printable.h"
#include "storage/os/console.h"

namespace etwlens::cli {
namespace {

constexpr size_t kBarWidth = 30;

}  // namespace

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void print_lines(std::string_view text) {
  if (!os::is_terminal(os::Stream::kOutput)) {
    os::print(text);
    return;
  }
  std::string shown;
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    shown += api::printable(text.substr(0, end)) + '\n';
    text.remove_prefix(end + 1);
  }
  os::print(shown + api::printable(text));
}

void print_json(const api::Json& json) {
  print_lines(json.dump(os::is_terminal(os::Stream::kOutput) ? 2 : -1) + '\n');
}

void print_note(std::string_view text) {
  os::print(api::printable(text) + '\n', os::Stream::kError);
}

void print_error(const Error& error) {
  print_note("etwlens: " + error.detail());
  print_note(error.remedy());
}

ProgressLine::~ProgressLine() {
  try {
    draw("");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the terminal has gone, and the line with it
  }
}

void ProgressLine::show(std::string_view activity, double fraction) {
  const std::string bar(static_cast<size_t>(fraction * kBarWidth), '#');
  draw(fmt::format("[{:<{}}] {:3.0f}% {}", bar, kBarWidth, 100 * fraction, activity));
}

// Without escape sequences, which older Windows consoles lack.
void ProgressLine::draw(const std::string& line) {
  if (line == shown_ || !os::is_terminal(os::Stream::kError)) return;
  os::print(fmt::format("\r{:<{}}\r", line, shown_.size()), os::Stream::kError);
  shown_ = line;
}

}  // namespace etwlens::cli
