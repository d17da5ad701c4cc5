#include "decoder/events/builtin/layout.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "decoder/base/text.h"

namespace etwlens::events {
namespace {

using enum FieldType;
using Source = Extent::Source;

struct TypeName {
  std::string_view name;
  FieldType type;
};

constexpr auto kTypeNames = std::to_array<TypeName>({
    {"", kUint32},          {"u8", kUint8},
    {"u16", kUint16},       {"u64", kUint64},
    {"i8", kInt8},          {"i16", kInt16},
    {"i32", kInt32},        {"i64", kInt64},
    {"size", kSize},        {"ptr", kPointer},
    {"addr64", kAddress64}, {"bool8", kBool8},
    {"bits", kBits},        {"flag", kFlag},
    {"guid", kGuid},        {"time", kFileTime},
    {"ipv4", kIpv4},        {"ipv6", kIpv6},
    {"port", kPort},        {"sid", kSid},
    {"user", kTokenUser},   {"wstr", kUtf16},
    {"str", kNarrow},       {"bytes", kBinary},
    {"align64", kAlign64},  {"switches", kCompactSwitches},
    {"bool32", kBool32},    {"{", kStruct},
});

[[noreturn]] void refuse(std::string_view part) {
  throw std::logic_error("a built-in layout has a mistake at: " + std::string(part));
}

// Removes the first `mark` and all after it from `text`, and returns what followed the mark.
std::string_view cut_at(std::string_view& text, char mark) {
  const size_t at = text.find(mark);
  if (at == std::string_view::npos) return {};
  const std::string_view after = text.substr(at + 1);
  text = text.substr(0, at);
  return after;
}

std::string_view cut_bracketed(std::string_view& text, char open, char close) {
  std::string_view inside = cut_at(text, open);
  cut_at(inside, close);
  return inside;
}

uint16_t number_in(std::string_view text) {
  const std::optional<uint64_t> number = parse_unsigned(text);
  if (!number) refuse(text);
  return static_cast<uint16_t>(*number);
}

Extent extent_of(std::string_view text, const FieldSchemas& siblings) {
  if (text.empty()) return {};
  if (text == "*") return {Source::kRest};
  uint32_t index = 0;
  for (const FieldSchema& sibling : siblings) {
    if (sibling.name == text) return {Source::kSibling, index};
    if (!sibling.name.empty()) ++index;
  }
  return {Source::kFixed, number_in(text)};
}

FieldType type_named(std::string_view name) {
  const auto found = std::ranges::find(kTypeNames, name, &TypeName::name);
  if (found == kTypeNames.end()) refuse(name);
  return found->type;
}

Role role_named(std::string_view name) {
  if (name.empty()) return Role::kNone;
  if (name != "pid" && name != "tid") refuse(name);
  return name == "pid" ? Role::kProcess : Role::kThread;
}

FieldSchema field_of(std::string_view word, const FieldSchemas& siblings) {
  FieldSchema field;
  field.role = role_named(cut_at(word, '@'));
  std::string_view type = cut_at(word, ':');
  std::string_view argument = cut_bracketed(type, '(', ')');
  field.type = type_named(type);
  field.count = extent_of(cut_bracketed(word, '[', ']'), siblings);
  if (word != "_") field.name = word;
  if (field.type == kBits || field.type == kFlag) {
    field.bit_count = field.type == kFlag ? 1 : static_cast<uint8_t>(number_in(cut_at(argument, ',')));
    field.first_bit = static_cast<uint8_t>(number_in(argument));
  } else {
    field.length = extent_of(argument, siblings);
  }
  return field;
}

std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find(' '));
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = first_word(text);
  text = trim(text.substr(word.size()));
  return word;
}

bool is_version(std::string_view word) {
  return word.starts_with('v') && (word.ends_with(':') || word.ends_with('+'));
}

// Up to the next version, the end of the structure or the end of the text.
void take_fields(std::string_view& text, FieldSchemas& fields) {
  bool optional = false;
  while (!text.empty() && !is_version(first_word(text))) {
    const std::string_view word = take_word(text);
    if (word == "}") return;
    if (word == "|") {
      optional = true;
      continue;
    }
    FieldSchema field = field_of(word, fields);
    field.optional = std::exchange(optional, false);
    if (field.type == kStruct) take_fields(text, field.members);
    fields.push_back(std::move(field));
  }
}

}  // namespace

std::map<uint16_t, std::shared_ptr<const FieldSchemas>> parse_layout(std::string_view text) {
  std::map<uint16_t, std::shared_ptr<const FieldSchemas>> versions;
  FieldSchemas fields;
  text = trim(text);
  while (versions.empty() || !text.empty()) {
    const std::string_view mark = is_version(first_word(text)) ? take_word(text) : "v0:";
    if (mark.ends_with(':')) fields.clear();
    take_fields(text, fields);
    const uint16_t version = number_in(mark.substr(1, mark.size() - 2));
    if (!versions.emplace(version, std::make_shared<const FieldSchemas>(fields)).second) refuse(mark);
  }
  return versions;
}

}  // namespace etwlens::events
