#include "decoder/redaction/private_names.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/byte_writer.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens::redaction {
namespace {

constexpr size_t kShortestName = 2;
constexpr size_t kShortestTellingName = 5;  // shorter ones occur within other words by chance
constexpr size_t kLongestName = 255;
constexpr std::string_view kSlashes = "\\/";
constexpr std::string_view kNotInNames = "\"*:;<>?|";
constexpr auto kCommonNames =
    std::to_array<std::string_view>({"all users", "default", "default user", "device", "local service", "localhost",
                                     "network service", "nt authority", "public", "system", "windows", "workgroup"});

uint8_t folded(uint8_t byte) {
  return byte >= 'A' && byte <= 'Z' ? static_cast<uint8_t>(byte | 0x20) : byte;
}

bool is_word_byte(uint8_t byte) {
  return (folded(byte) >= 'a' && folded(byte) <= 'z') || (byte >= '0' && byte <= '9');
}

bool is_slash(uint8_t byte) {
  return byte == '\\' || byte == '/';
}

}  // namespace

bool PrivateNames::Spelling::is_short() const {
  return bytes.size() < kShortestTellingName * unit;
}

bool PrivateNames::Spelling::stands_at(Bytes text, size_t at) const {
  return bytes.size() <= text.size() - at && std::ranges::equal(text.subspan(at, bytes.size()), bytes, {}, folded);
}

bool PrivateNames::Spelling::is_word_at(Bytes text, size_t at) const {
  const size_t end = at + bytes.size();
  return (at < unit || !is_word_byte(text[at - unit])) && (end == text.size() || !is_word_byte(text[end]));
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
  add_spelling(as_bytes(lower), 1);
  ByteWriter wide;
  wide.utf16_string(lower);
  add_spelling(wide.view().first(wide.size() - sizeof(char16_t)), sizeof(char16_t));
}

void PrivateNames::add_spelling(Bytes bytes, size_t unit) {
  Spelling spelling{ByteBuffer(bytes.size()), unit};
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
  if (step.size() < path.size() && !has_control && step.find_first_of(kNotInNames) == std::string_view::npos) add(step);
}

std::string PrivateNames::scrub(std::string_view text) const {
  const Bytes bytes = as_bytes(text);
  std::string scrubbed;
  for (size_t at = 0; at < bytes.size();) {
    const std::vector<Spelling>& alike = spellings_[folded(bytes[at])];
    const auto name = std::ranges::find_if(alike, [&](const Spelling& each) {
      return each.unit == 1 && each.stands_at(bytes, at) && (!each.is_short() || each.is_word_at(bytes, at));
    });
    scrubbed += name != alike.end() ? kRedacted : text.substr(at, 1);
    at += name != alike.end() ? name->bytes.size() : 1;
  }
  return scrubbed;
}

void PrivateNames::mask(MutableBytes file) const {
  for (size_t at = 0; at < file.size(); ++at) {
    for (const Spelling& name : spellings_[folded(file[at])]) {
      if (!name.stands_at(file, at) || !name.is_word_at(file, at)) continue;
      if (name.is_short() && (at < name.unit || !is_slash(file[at - name.unit]))) continue;
      for (size_t index = 0; index < name.bytes.size(); ++index) file[at + index] = index % name.unit == 0 ? 'x' : 0;
      break;
    }
  }
}

}  // namespace etwlens::redaction
