#include "decoder/heap/umdh.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/heap/umdh_text.h"

namespace etwlens::heap {
namespace {

// A web page or a mail keeps UMDH's columns with no-break spaces.
std::string text_of(Bytes file) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  std::string text = decode_text_file(file);
  size_t kept = text.find(kNoBreakSpace);
  if (kept == std::string::npos) return text;
  for (size_t at = kept; at < text.size(); ++kept) {
    const bool is_space = text.compare(at, kNoBreakSpace.size(), kNoBreakSpace) == 0;
    text[kept] = is_space ? ' ' : text[at];
    at += is_space ? kNoBreakSpace.size() : 1;
  }
  text.resize(kept);
  return text;
}

// Logs and diffs begin alike, so the first line of data decides.
bool is_diff(std::string_view text, Progress& progress) {
  for (umdh::Lines lines(text, progress); lines.next();) {
    if (umdh::is_diff_data(lines.text())) return true;
    if (umdh::is_log_data(lines.text())) return false;
  }
  return false;
}

}  // namespace

bool looks_like_umdh(Bytes head) {
  constexpr std::array kMarks = {"// UMDH",           "// Loaded modules", "// Debug library initialized",
                                 "DBGHELP: ",         "BackTrace",         "data for heap @",
                                 "Total increase ==", "Total decrease =="};
  const std::string text = text_of(head);
  return std::ranges::any_of(kMarks, [&text](const char* mark) { return text.find(mark) != std::string::npos; });
}

void check_umdh_size(uint64_t size) {
  if (size <= kMaxUmdhSize) return;
  throw Error(ErrorCode::kTooLarge, fmt::format("A UMDH file may have at most {} MiB.", kMaxUmdhSize >> 20),
              "Take the log earlier, while the process has fewer blocks.");
}

UmdhFile parse_umdh(Bytes file, std::optional<NumberBase> base, Progress& progress) {
  const std::string text = text_of(file);
  const umdh::Lines lines(text, progress);
  return is_diff(text, progress) ? umdh::parse_diff(lines, base) : umdh::parse_log(lines);
}

}  // namespace etwlens::heap
