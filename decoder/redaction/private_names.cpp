#include "decoder/redaction/private_names.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/ascii.h"
#include "decoder/base/byte_writer.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/redaction/letter_case.h"

namespace etwlens::redaction {
namespace {

constexpr size_t kShortestName = 2;
constexpr size_t kShortestTellingName = 5;  // shorter ones occur within other words by chance
constexpr size_t kLongestName = 255;
constexpr size_t kStudiedPiece = 1 << 20;
constexpr size_t kPieceOverlap = 1024;  // holds a profile folder with the longest name
constexpr std::string_view kSlashes = "\\/";
constexpr std::string_view kNotInNames = "\"*:;<>?|";
constexpr auto kCommonNames =
    std::to_array<std::string_view>({"all users", "default", "default user", "device", "local service", "localhost",
                                     "network service", "nt authority", "public", "system", "windows", "workgroup"});

uint8_t folded(uint8_t byte) {
  return static_cast<uint8_t>(lower_ascii(static_cast<char>(byte)));
}

}  // namespace

bool PrivateNames::Spelling::is_short() const {
  return bytes.size() < kShortestTellingName * unit;
}

bool PrivateNames::Spelling::stands_at(Bytes text, size_t at) const {
  return bytes.size() <= text.size() - at && std::ranges::equal(text.subspan(at, bytes.size()), bytes, {}, folded);
}

// Digits do not hide a telling name, as in "margaret2".
bool PrivateNames::Spelling::is_word_at(Bytes text, size_t at) const {
  const auto continues_word = [&](size_t index) {
    const auto letter = static_cast<char>(text[index]);
    return is_ascii_letter(letter) || (is_short() && is_digit(letter));
  };
  const size_t end = at + bytes.size();
  return (at < unit || !continues_word(at - unit)) && (end == text.size() || !continues_word(end));
}

bool PrivateNames::Spelling::follows_slash(Bytes text, size_t at) const {
  return at >= unit && kSlashes.find(static_cast<char>(text[at - unit])) != std::string_view::npos;
}

bool PrivateNames::Spelling::is_name_in_data(Bytes text, size_t at) const {
  return is_word_at(text, at) && (!is_short() || follows_slash(text, at));
}

bool PrivateNames::Spelling::is_name_in_code(Bytes text, size_t at) const {
  return bytes.size() >= kShortestTellingName && is_word_at(text, at) && follows_slash(text, at);
}

// A profile folder may be named USER.DOMAIN, and a machine HOST.DOMAIN.
void PrivateNames::add(std::string_view name) {
  const std::string lower = to_lower_ascii(trim(name));
  add_exactly(lower);
  const std::string first = lower.substr(0, lower.find('.'));
  if (first.find_first_not_of("0123456789") != std::string::npos) add_exactly(first);
}

void PrivateNames::add_exactly(const std::string& lower) {
  if (lower.size() < kShortestName || lower.size() > kLongestName || !is_utf8(lower)) return;
  if (std::ranges::count(kCommonNames, lower) != 0 || !names_.insert(lower).second) return;
  if (names_.size() > kMaxPrivateNames) {
    throw Error(ErrorCode::kTooLarge, fmt::format("The trace names more than {} users and machines.", kMaxPrivateNames),
                "Choose a shorter range.");
  }
  for (const std::u16string& variant : case_variants(utf8_to_utf16(lower))) add_encodings(variant);
}

void PrivateNames::add_encodings(const std::u16string& name) {
  ByteWriter wide;
  ByteWriter latin1;
  for (const char16_t unit : name) {
    wide.u16(unit);
    if (unit <= UINT8_MAX) latin1.u8(static_cast<uint8_t>(unit));
  }
  const std::string utf8 = utf16_to_utf8(wide.view());
  add_spelling(as_bytes(utf8), 1);
  add_spelling(wide.view(), sizeof(char16_t));
  if (latin1.size() == name.size() && !is_utf8(as_text(latin1.view()))) add_spelling(latin1.view(), 1);
}

void PrivateNames::add_spelling(Bytes bytes, size_t unit) {
  Spelling spelling{ByteBuffer(bytes.size()), unit, unit == 1 && is_utf8(as_text(bytes))};
  std::ranges::transform(bytes, spelling.bytes.begin(), folded);
  std::vector<Spelling>& alike = spellings_[spelling.bytes.front()];
  const auto shorter =
      std::ranges::find_if(alike, [&](const Spelling& other) { return other.bytes.size() < bytes.size(); });
  alike.insert(shorter, std::move(spelling));
}

void PrivateNames::add_users_in(std::string_view text) {
  const std::string lower = to_lower_ascii(text);
  for (const std::string_view lead : {"\\users\\", "/users/", "\\documents and settings\\"}) {
    add_steps_after(lower, lead);
  }
}

void PrivateNames::add_users_in_file(Bytes file) {
  for (size_t start = 0; start < file.size(); start += kStudiedPiece) {
    const Bytes piece = file.subspan(start, std::min(file.size() - start, kStudiedPiece + kPieceOverlap));
    add_users_in(as_text(piece));
    add_users_in(utf16_to_utf8(piece));
    add_users_in(utf16_to_utf8(piece.subspan(1)));
  }
}

void PrivateNames::add_servers_in(std::string_view text) {
  const std::string lower = to_lower_ascii(text);
  if (lower.starts_with("\\\\")) add_step(std::string_view(lower).substr(2));
  for (const std::string_view lead : {" \\\\", "\"\\\\", "\\mup\\", "\\unc\\"}) add_steps_after(lower, lead);
}

void PrivateNames::add_steps_after(std::string_view text, std::string_view lead) {
  for (size_t at = text.find(lead); at != std::string_view::npos; at = text.find(lead, at + 1)) {
    add_step(text.substr(at + lead.size(), kLongestName + 2));
  }
}

// The first step of a path, if another follows: C:\Users also holds files.
void PrivateNames::add_step(std::string_view path) {
  if (path.starts_with('\\')) path.remove_prefix(1);  // doubled, as in JSON
  const std::string_view step = path.substr(0, path.find_first_of(kSlashes));
  const bool has_control = std::ranges::any_of(as_bytes(step), [](uint8_t byte) { return byte < ' '; });
  if (step.size() < path.size() && !has_control && step.find_first_of(kNotInNames) == std::string_view::npos) {
    add(narrow_to_utf8(as_bytes(step)));
  }
}

std::string PrivateNames::scrub(std::string_view text) const {
  const Bytes bytes = as_bytes(text);
  std::string scrubbed;
  for (size_t at = 0; at < bytes.size();) {
    const std::vector<Spelling>& alike = spellings_[folded(bytes[at])];
    const auto name = std::ranges::find_if(alike, [&](const Spelling& each) {
      return each.is_utf8 && each.stands_at(bytes, at) && (!each.is_short() || each.is_word_at(bytes, at));
    });
    scrubbed += name != alike.end() ? kRedacted : text.substr(at, 1);
    at += name != alike.end() ? name->bytes.size() : 1;
  }
  return scrubbed;
}

void PrivateNames::mask_where(MutableBytes file, bool (Spelling::*is_name)(Bytes, size_t) const) const {
  for (size_t at = 0; at < file.size(); ++at) {
    for (const Spelling& name : spellings_[folded(file[at])]) {
      if (!name.stands_at(file, at) || !(name.*is_name)(file, at)) continue;
      for (size_t index = 0; index < name.bytes.size(); ++index) file[at + index] = index % name.unit == 0 ? 'x' : 0;
      break;
    }
  }
}

}  // namespace etwlens::redaction
