#include "decoder/events/payload/message_format.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/ascii.h"
#include "decoder/base/text.h"
#include "decoder/events/payload/plain_values.h"

namespace etwlens::events {
namespace {

struct Insert {
  size_t number = 0;
  std::string_view format;  // what stands between the exclamation marks, as for printf
  size_t size = 0;
};

// `text` starts with a percent sign and a digit. Inserts run from 1 to 99.
Insert read_insert(std::string_view text) {
  constexpr size_t kMaxFormatSize = 8;
  Insert insert{.size = 1};
  while (insert.size < std::min<size_t>(text.size(), 3) && is_digit(text[insert.size])) {
    insert.number = insert.number * 10 + (text[insert.size++] - '0');
  }
  const std::string_view after = text.substr(insert.size, kMaxFormatSize + 2);
  const size_t close = after.find('!', 1);
  if (after.starts_with('!') && close != std::string_view::npos && after.find(' ') > close) {
    insert.format = after.substr(1, close - 1);
    insert.size += close + 1;
  }
  return insert;
}

std::string insert_text(const Field& field, const FieldSchema& schema, std::string_view format) {
  if (!field.label.empty()) return field.label;
  const std::optional<uint64_t> number = unsigned_bits(field.value, schema.type);
  // With a format, the pattern writes any 0x itself.
  if (number && format.ends_with('x')) return fmt::format("{:x}", *number);
  if (number && format.ends_with('X')) return fmt::format("{:X}", *number);
  return number && schema.hex ? hex_address(*number) : to_text(field.value);
}

// What a percent sign and this letter stand for, if they are an escape.
std::optional<char> escaped(char letter) {
  switch (letter) {
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case 'b': return ' ';
    case '%':
    case '.':
    case '!': return letter;
    default: return {};
  }
}

}  // namespace

std::string format_message(std::string_view pattern, std::span<const Field> fields, const FieldSchemas& schemas) {
  std::string message;
  message.reserve(2 * pattern.size());
  while (!pattern.empty() && !pattern.starts_with("%0")) {
    const char code = pattern.size() > 1 && pattern.front() == '%' ? pattern[1] : '\0';
    size_t used = 1;
    if (is_digit(code)) {
      const Insert insert = read_insert(pattern);
      const size_t index = insert.number - 1;
      const bool known = index < std::min(fields.size(), schemas.size()) && message.size() < kMaxMessageBytes;
      message += known ? insert_text(fields[index], schemas[index], insert.format)
                       : std::string(pattern.substr(0, insert.size));
      used = insert.size;
    } else if (const std::optional<char> letter = escaped(code)) {
      message += *letter;
      used = 2;
    } else {
      used = std::min(pattern.find('%', 1), pattern.size());
      message += pattern.substr(0, used);
    }
    pattern.remove_prefix(used);
  }
  return std::string(trim(message));
}

}  // namespace etwlens::events
