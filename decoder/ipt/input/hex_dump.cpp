#include "decoder/ipt/input/hex_dump.h"

#include <algorithm>
#include <array>
#include <utility>

#include "decoder/base/text.h"

namespace etwlens::ipt {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr size_t kMaxHeadingLines = 16;
constexpr size_t kMinRowBytes = 4;
constexpr size_t kMaxRowBytes = 256;
constexpr size_t kTextColumnGap = 3;  // the blanks that pad a short row; a gap within a row has at most two
// A line with a star stands for any number of equal rows.
constexpr uint64_t kMaxDumpBytes = uint64_t{129} << 20;
constexpr std::array<unsigned, 3> kRadixes = {16, 8, 10};

class Lines {
 public:
  explicit Lines(std::string_view text) : text_(text) {}

  // Trimmed, and never empty.
  std::optional<std::string_view> next() {
    while (at_ < text_.size()) {
      const size_t end = std::min(text_.find_first_of("\r\n\x1A", at_), text_.size());
      const std::string_view line = trim(text_.substr(at_, end - at_));
      at_ = end + 1;
      if (!line.empty()) return line;
    }
    return std::nullopt;
  }

 private:
  std::string_view text_;
  size_t at_ = 0;
};

struct Row {
  std::string_view offset;  // digits, perhaps with a debugger's backtick
  bool has_colon = false;
  std::string_view data;

  static std::optional<Row> parse(std::string_view line) {
    if (line.starts_with("0x")) line.remove_prefix(2);
    Row row{.offset = line.substr(0, line.find_first_not_of("0123456789abcdefABCDEF`"))};
    line.remove_prefix(row.offset.size());
    if (line.starts_with('h')) line.remove_prefix(1);
    row.has_colon = line.starts_with(':');
    if (row.has_colon) line.remove_prefix(1);
    const bool is_set_apart = line.empty() || kBlanks.find(line[0]) != std::string_view::npos;
    if (!is_set_apart || row.offset.size() < (row.has_colon ? 1U : 4U)) return std::nullopt;
    row.data = trim(line);
    return row;
  }

  uint64_t position(unsigned radix) const {
    uint64_t value = 0;
    for (const char digit : offset) {
      if (digit != '`') value = value * radix + static_cast<uint64_t>(hex_value(digit));
    }
    return value;
  }

  // At most `limit` bytes, which keeps a text column that looks like hex out of them.
  ByteBuffer bytes(size_t limit) const {
    ByteBuffer found;
    const size_t width = count_hex_digits(data);
    for (std::string_view rest = data; found.size() < limit;) {
      const size_t digits = count_hex_digits(rest);
      if (digits == 0 || digits % 2 != 0 || digits > width) break;
      if (digits < rest.size() && rest[digits] != ' ' && rest[digits] != '\t' && rest[digits] != '-') break;
      for (size_t at = 0; at < digits; at += 2) found.push_back(hex_byte(rest.substr(at)));
      // xxd, which writes a colon, groups bytes in order. hexdump, od and the debuggers show little-endian words.
      if (!has_colon) std::reverse(found.end() - static_cast<ptrdiff_t>(digits / 2), found.end());
      rest = after_gap(rest.substr(digits));
    }
    return found;
  }

  static std::string_view after_gap(std::string_view text) {
    if (text.starts_with('-')) return text.substr(1);
    if (text.starts_with(" | ") || text.starts_with(" - ")) return text.substr(3);
    const size_t blanks = text.find_first_not_of(kBlanks);
    return blanks < kTextColumnGap ? text.substr(blanks) : std::string_view();
  }
};

struct Layout {
  unsigned radix = 0;
  size_t row_bytes = 0;
};

// `lines` stands after `first`.
std::optional<Layout> find_layout(const Row& first, Lines lines) {
  std::optional<std::string_view> line = lines.next();
  const bool repeats = line == "*";
  if (repeats) line = lines.next();
  const std::optional<Row> second = line ? Row::parse(*line) : std::nullopt;
  const size_t available = first.bytes(kMaxRowBytes).size();
  if (!second || available < kMinRowBytes) return std::nullopt;
  if (repeats) return Layout{kRadixes[0], available};
  // Of the radixes that fit, the right one leaves the fewest bytes to the text column.
  Layout best;
  for (const unsigned radix : kRadixes) {
    const uint64_t step = second->position(radix) - first.position(radix);
    if (step <= available && step > best.row_bytes) best = {radix, static_cast<size_t>(step)};
  }
  return best.row_bytes >= kMinRowBytes ? std::optional(best) : std::nullopt;
}

class DumpReader {
 public:
  DumpReader(const Layout& layout, const Row& first)
      : layout_(layout), origin_(first.position(layout.radix)), bytes_(first.bytes(layout.row_bytes)) {}

  // Returns the line's problem, if it has one.
  std::optional<std::string_view> add(std::string_view line) {
    if (line == "*") {
      repeating_ = true;
      return std::nullopt;
    }
    const std::optional<Row> row = Row::parse(line);
    if (!row) return "a line that is no row of the dump";
    const uint64_t position = row->position(layout_.radix) - origin_;
    if (std::exchange(repeating_, false)) repeat_last_row(position);
    // A closing offset cuts off the zeros with which hexdump and od fill their last word.
    if (row->data.empty() && bytes_.size() - position < sizeof(uint64_t)) {
      while (bytes_.size() > position && bytes_.back() == 0) bytes_.pop_back();
    }
    if (position != bytes_.size()) return "missing or damaged bytes before the row";
    const ByteBuffer more = row->bytes(layout_.row_bytes);
    bytes_.insert(bytes_.end(), more.begin(), more.end());
    return std::nullopt;
  }

  ByteBuffer take() { return std::move(bytes_); }

 private:
  void repeat_last_row(uint64_t until) {
    if (until > kMaxDumpBytes || bytes_.size() < layout_.row_bytes) return;
    while (bytes_.size() < until) bytes_.push_back(bytes_[bytes_.size() - layout_.row_bytes]);
  }

  Layout layout_;
  uint64_t origin_;
  ByteBuffer bytes_;
  bool repeating_ = false;
};

HexReading read_rows(std::string_view text, Lines lines, DumpReader reader) {
  while (const std::optional<std::string_view> line = lines.next()) {
    if (const std::optional<std::string_view> problem = reader.add(*line)) {
      return {.mistake = HexMistake{static_cast<size_t>(line->data() - text.data()), *problem}};
    }
  }
  return {.bytes = reader.take()};
}

}  // namespace

std::optional<HexReading> read_hex_dump(std::string_view text) {
  Lines lines(text);
  for (size_t skipped = 0; skipped <= kMaxHeadingLines; ++skipped) {
    const std::optional<std::string_view> line = lines.next();
    if (!line) break;
    const std::optional<Row> first = Row::parse(*line);
    if (!first || count_hex_digits(first->data) == 0) continue;
    if (const std::optional<Layout> layout = find_layout(*first, lines)) {
      return read_rows(text, lines, DumpReader(*layout, *first));
    }
    // Read as plain hex, a damaged dump would have its offsets among its bytes.
    if (first->position(kRadixes[0]) != 0 || first->offset.size() == count_hex_digits(first->data)) break;
    return HexReading{.mistake = HexMistake{static_cast<size_t>(line->data() - text.data()), "a damaged row"}};
  }
  return std::nullopt;
}

}  // namespace etwlens::ipt
