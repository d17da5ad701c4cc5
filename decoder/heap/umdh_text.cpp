#include "decoder/heap/umdh_text.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "decoder/base/ascii.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens::heap::umdh {
namespace {

constexpr size_t kLinesBetweenChecks = 1U << 16;
constexpr std::string_view kDebugLibrary = "DBGHELP:";
constexpr size_t kNone = std::string_view::npos;

bool is_hex_digit(char c) {
  return hex_value(c) >= 0;
}

std::optional<uint64_t> whole_hex(std::string_view text) {
  Scanner scanner(text);
  const uint64_t value = scanner.hex();
  return scanner.is_done() ? std::optional(value) : std::nullopt;
}

// Splits "name+1A" at its last plus sign, since a name may be operator+.
bool read_function(std::string_view text, Frame& frame) {
  const size_t plus = text.rfind('+');
  const std::optional<uint64_t> offset = plus != kNone ? whole_hex(text.substr(plus + 1)) : std::nullopt;
  if (!offset) return false;
  frame.function = text.substr(0, plus);
  frame.offset = *offset;
  return true;
}

// "name+1A (file, 12)". Names and paths both hold brackets, so the file starts at the first that follows an offset.
bool read_function_and_line(std::string_view text, Frame& frame) {
  const size_t comma = text.rfind(',');
  if (!text.ends_with(')') || comma == kNone) return false;
  const auto line = parse_number(trim(text.substr(comma + 1, text.size() - comma - 2)), NumberBase::kDecimal);
  if (!line || *line > UINT32_MAX) return false;
  for (size_t plus = text.find('+'); plus < comma; plus = text.find('+', plus + 1)) {
    Scanner scanner(text.substr(plus + 1, comma - plus - 1));
    const uint64_t offset = scanner.hex();
    if (!scanner.expect("(").is_good()) continue;
    frame.function = text.substr(0, plus);
    frame.offset = offset;
    frame.file = scanner.rest();
    frame.line = static_cast<uint32_t>(*line);
    return true;
  }
  return false;
}

// "???+0 : 7FF738EDAE07", for code without a symbol.
bool read_address(std::string_view text, Frame& frame) {
  Scanner scanner(text);
  scanner.expect("???").expect("+").hex();
  const uint64_t address = scanner.expect(":").hex();
  if (!scanner.is_done()) return false;
  frame.address = address;
  frame.offset = address;
  return true;
}

}  // namespace

bool Lines::next() {
  const bool was_debug_library = follows_debug_library_ || line_.find(kDebugLibrary) != kNone;
  while (!rest_.empty()) {
    if (++number_ % kLinesBetweenChecks == 0) progress_->check();
    const auto is_break = [](char c) { return c == '\r' || c == '\n'; };
    const std::string_view whole(rest_.begin(), std::ranges::find_if(rest_, is_break));
    rest_.remove_prefix(whole.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<size_t>(rest_.size(), 1));
    line_ = trim(whole);
    if (line_.empty()) continue;
    const bool is_path = line_.find_first_of("\\/") != kNone && line_.find('!') == kNone;
    follows_debug_library_ = was_debug_library && is_path;
    return true;
  }
  return false;
}

bool Lines::is_chatter() const {
  return follows_debug_library_ || line_.starts_with("//") || line_.find(kDebugLibrary) != kNone ||
         line_.starts_with("SYMSRV:");
}

bool Scanner::accept(std::string_view word) {
  rest_ = rest();
  if (!rest_.starts_with(word)) return false;
  rest_.remove_prefix(word.size());
  return true;
}

Scanner& Scanner::expect(std::string_view word) {
  is_good_ = is_good_ && accept(word);
  return *this;
}

std::string_view Scanner::digits() {
  accept("0x");
  const std::string_view found(rest_.begin(), std::ranges::find_if_not(rest_, is_hex_digit));
  rest_.remove_prefix(found.size());
  is_good_ = is_good_ && !found.empty();
  return found;
}

uint64_t Scanner::hex() {
  const std::optional<uint64_t> value = parse_number(digits(), NumberBase::kHex);
  is_good_ = is_good_ && value;
  return value.value_or(0);
}

std::string_view Scanner::rest() const {
  return rest_.substr(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
}

std::optional<uint64_t> parse_number(std::string_view digits, NumberBase base) {
  uint64_t value = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value, static_cast<int>(base));
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

std::optional<Frame> parse_frame(std::string_view line) {
  if (const std::optional<uint64_t> address = whole_hex(line)) return Frame{.address = address};
  const size_t mark = line.find('!');
  if (mark == kNone) return std::nullopt;
  Frame frame;
  if (!line.starts_with("<no module>")) frame.module = line.substr(0, mark);
  const std::string_view place = line.substr(mark + 1);
  if (read_address(place, frame) || read_function_and_line(place, frame) || read_function(place, frame)) return frame;
  return std::nullopt;
}

StackIndex StackReader::add(const std::vector<std::string_view>& lines) {
  if (lines.empty()) return kUnknownStack;
  std::vector<uint64_t> values;
  values.reserve(lines.size());
  for (const std::string_view line : lines) {
    const auto [known, is_new] = values_.try_emplace(line);
    if (is_new) known->second = value_of(parse_frame(line).value_or(Frame()));
    values.push_back(known->second);
  }
  return snapshot_.stacks.add(values);
}

uint64_t StackReader::value_of(Frame frame) {
  if (frame.address && (frame.module.empty() || snapshot_.module_at(*frame.address) != nullptr)) return *frame.address;
  return snapshot_.add_named_frame(std::move(frame));
}

void count_frame(size_t& count) {
  if (++count <= kMaxFrames) return;
  throw Error(ErrorCode::kTooLarge, fmt::format("The UMDH file has more than {} frames.", kMaxFrames),
              "Take the log earlier, while the process has fewer blocks.");
}

std::vector<Module> in_order(std::vector<Module> modules) {
  std::ranges::stable_sort(modules, {}, &Module::base);
  std::vector<Module> kept;
  for (Module& module : modules) {
    if (kept.empty() || module.base - kept.back().base >= kept.back().size) kept.push_back(std::move(module));
  }
  return kept;
}

std::string not_understood(const Lines& lines) {
  return fmt::format("Line {} is cut off, or is not one that UMDH writes.", lines.number());
}

void refuse_joined_files(const Lines& lines) {
  throw Error(ErrorCode::kUnreadable, fmt::format("A second UMDH log or diff has begun by line {}.", lines.number()),
              "Save each as a file of its own. A zip of several logs imports as one series.");
}

}  // namespace etwlens::heap::umdh
