#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "decoder/heap/umdh.h"

// What the parsers of UMDH's logs and diffs share.
namespace etwlens::heap::umdh {

// The lines that are not blank, trimmed: editors and web pages turn tabs into spaces, so no indent can be trusted.
class Lines {
 public:
  Lines(std::string_view text, Progress& progress) : rest_(text), progress_(&progress) {}

  bool next();
  std::string_view text() const { return line_; }
  size_t number() const { return number_; }
  // Whether it is a comment, or what the debug library prints while it looks for symbols.
  bool is_chatter() const;

 private:
  std::string_view rest_;
  Progress* progress_;
  std::string_view line_;
  size_t number_ = 0;
  bool follows_debug_library_ = false;
};

// Reads a line from the left, skipping blanks. Once a part is not what was asked for, it stays failed.
class Scanner {
 public:
  explicit Scanner(std::string_view line) : rest_(line) {}

  // Steps over `word` if that is next. It never fails.
  bool accept(std::string_view word);
  Scanner& expect(std::string_view word);
  // Hex digits, less any 0x.
  std::string_view digits();
  uint64_t hex();

  std::string_view rest() const;
  bool is_good() const { return is_good_; }
  bool is_done() const { return is_good_ && rest().empty(); }

 private:
  std::string_view rest_;
  bool is_good_ = true;
};

std::optional<uint64_t> parse_number(std::string_view digits, NumberBase base);

// A bare address, or "module!function+offset" in any of its forms.
std::optional<Frame> parse_frame(std::string_view line);

// Turns lines that parse_frame() accepts into a snapshot's stacks. The snapshot has its modules already.
class StackReader {
 public:
  explicit StackReader(Snapshot& snapshot) : snapshot_(snapshot) {}

  // kUnknownStack for no lines.
  StackIndex add(const std::vector<std::string_view>& lines);

 private:
  uint64_t value_of(Frame frame);

  Snapshot& snapshot_;
  std::unordered_map<std::string_view, uint64_t> values_;
};

// Counts frames as they are read, and throws past kMaxFrames.
void count_frame(size_t& count);
// Sorts by base, and drops any that overlaps an earlier one.
std::vector<Module> in_order(std::vector<Module> modules);
std::string not_understood(const Lines& lines);
[[noreturn]] void refuse_joined_files(const Lines& lines);

bool is_log_data(std::string_view line);
bool is_diff_data(std::string_view line);
UmdhFile parse_log(Lines lines);
UmdhFile parse_diff(Lines lines, std::optional<NumberBase> base);

}  // namespace etwlens::heap::umdh
