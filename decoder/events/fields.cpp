#include "decoder/events/fields.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::events {
namespace {

struct TextWriter {
  std::string operator()(uint64_t number) const { return std::to_string(number); }
  std::string operator()(int64_t number) const { return std::to_string(number); }
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(double number) const { return fmt::format("{}", number); }
  std::string operator()(Address address) const { return hex_address(address.value); }
  std::string operator()(const std::string& text) const { return text; }

  std::string operator()(const Values& values) const {
    std::string text;
    for (const Value& value : values) text += (&value == values.data() ? "" : ", ") + to_text(value);
    return text;
  }

  std::string operator()(const Fields& fields) const {
    std::string text = "{";
    for (const Field& field : fields) {
      text += fmt::format("{}{}={}", &field == fields.data() ? "" : ", ", field.name, to_text(field.value));
    }
    return text + "}";
  }
};

}  // namespace

const Field* find_field(const Fields& fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

std::optional<uint64_t> as_unsigned(const Value& value) {
  if (const auto* number = std::get_if<uint64_t>(&value.data)) return *number;
  if (const auto* number = std::get_if<int64_t>(&value.data)) return static_cast<uint64_t>(*number);
  if (const auto* flag = std::get_if<bool>(&value.data)) return *flag ? 1 : 0;
  if (const auto* address = std::get_if<Address>(&value.data)) return address->value;
  return {};
}

std::string to_text(const Value& value) {
  return std::visit(TextWriter{}, value.data);
}

}  // namespace etwlens::events
