#include "api/routing/checking.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routing/json_input.h"
#include "api/routing/spelling.h"
#include "api/routing/target.h"
#include "decoder/base/error.h"
#include "decoder/base/guid.h"
#include "decoder/base/text.h"
#include "decoder/base/time.h"

namespace etwlens::api {
namespace {

using Type = Schema::Type;

constexpr double kMaxExactDouble = 9e15;

std::string range_of(const Schema& schema) {
  const Schema unbounded;
  if (schema.minimum == unbounded.minimum && schema.maximum == unbounded.maximum) return "";
  if (schema.maximum == unbounded.maximum) return fmt::format(" from {} up", schema.minimum);
  return fmt::format(" from {} to {}", schema.minimum, schema.maximum);
}

std::string expectation(const Schema& schema) {
  switch (schema.type) {
    case Type::kBoolean: return "true or false";
    case Type::kInteger: return "a whole number" + range_of(schema);
    case Type::kNumber: return "a number" + range_of(schema);
    case Type::kChoice: return list_of(schema.choices, "or");
    case Type::kAddress: return "an address in hex that starts with 0x, such as 0x7ff6a1200000";
    case Type::kGuid: return "a GUID, such as 3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c";
    case Type::kTime:
      return "a span since the start (2s, 1900ms; add ns to a ts), a span before the end (-5m) or an RFC 3339 time "
             "(2024-05-01T12:00:00Z)";
    case Type::kArray: return "a list";
    case Type::kMap:
    case Type::kObject: return "a JSON object";
    default: return "text";
  }
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

// Each of these gives null for a value that does not fit.

Json to_boolean(std::string_view text) {
  if (text.empty() || text == "1" || equals_ignoring_case(text, "true")) return true;
  return text == "0" || equals_ignoring_case(text, "false") ? Json(false) : Json();
}

Json to_integer(const Schema& schema, std::string_view text) {
  const bool negative = text.starts_with('-');
  const std::optional<uint64_t> magnitude = parse_unsigned(text.substr(negative ? 1 : 0));
  if (!magnitude || *magnitude > static_cast<uint64_t>(INT64_MAX)) return {};
  const int64_t number = static_cast<int64_t>(*magnitude) * (negative ? -1 : 1);
  return number >= schema.minimum && number <= schema.maximum ? Json(number) : Json();
}

Json to_number(const Schema& schema, std::string_view text) {
  double number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool fits = number >= static_cast<double>(schema.minimum) && number <= static_cast<double>(schema.maximum);
  return failure == std::errc() && end == text.data() + text.size() && fits ? Json(number) : Json();
}

Json to_choice(const Schema& schema, std::string_view text) {
  for (const std::string& choice : schema.choices) {
    if (equals_ignoring_case(choice, text)) return choice;
  }
  return {};
}

// Bare digits could be meant as hex or as decimal, so they are refused. A debugger's backtick shows that it is hex.
Json to_address(std::string_view text) {
  const bool prefixed = equals_ignoring_case(text.substr(0, 2), "0x");
  if (!prefixed && text != "0" && text.find('`') == std::string_view::npos) return {};
  const std::optional<uint64_t> address = parse_unsigned("0x" + std::string(text.substr(prefixed ? 2 : 0)));
  return address ? Json(*address) : Json();
}

Json to_guid(std::string_view text) {
  const std::optional<Guid> guid = Guid::parse(text);
  return guid ? Json(guid->to_string()) : Json();
}

Json to_time(std::string_view text) {
  if (text == "0") return "0s";
  return parse_span(text) || FileTime::parse(text) ? Json(text) : Json();
}

// 1e6 and 5.0 are how some JSON writers spell whole numbers.
bool is_whole_float(const Json& value) {
  if (!value.is_number_float()) return false;
  const auto number = value.get<double>();
  return std::abs(number) < kMaxExactDouble && std::trunc(number) == number;
}

Json to_scalar(const Schema& schema, const Json& value) {
  if (value.is_structured() || value.is_null()) return {};
  std::string spelled = is_whole_float(value) ? std::to_string(value.get<int64_t>()) : text_of(value);
  const std::string_view text = trim(spelled);
  switch (schema.type) {
    case Type::kBoolean: return to_boolean(text);
    case Type::kInteger: return to_integer(schema, text);
    case Type::kNumber: return to_number(schema, text);
    case Type::kChoice: return to_choice(schema, text);
    case Type::kAddress: return value.is_number_unsigned() ? value : to_address(text);
    case Type::kGuid: return to_guid(text);
    case Type::kTime: return to_time(text);
    default: return spelled;
  }
}

// A list or an object that came as text.
Json unfold(const Schema& schema, const std::string& text, const std::string& name) {
  const std::string_view trimmed = trim(text);
  const bool is_array = schema.type == Type::kArray;
  if (trimmed.starts_with(is_array ? '[' : '{')) return parse_json_input(trimmed, "The parameter " + name);
  if (!is_array) return text;
  const std::vector<std::string_view> pieces = split(trimmed, ',');
  if (pieces.size() > kMaxJsonValues) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("The parameter {} has more than {} values.", name, kMaxJsonValues),
                "Split the work into several requests.");
  }
  Json elements = Json::array();
  for (const std::string_view piece : pieces) elements.push_back(trim(piece));
  return elements;
}

Error unknown_parameter(const Fields& fields, const std::string& prefix, const std::string& name) {
  std::vector<std::string> known;
  known.reserve(fields.size());
  for (const Field& field : fields) known.push_back(field.name);
  const std::string detail = fmt::format("There is no parameter {}.", in_quotes(prefix + name));
  if (known.empty()) return {ErrorCode::kInvalidArgument, detail, "Leave it out: this route takes none."};
  const std::optional<std::string> nearest = nearest_name(name, known);
  return {ErrorCode::kInvalidArgument, detail,
          fmt::format("{}Known here: {}.", nearest ? fmt::format("Did you mean {}{}? ", prefix, *nearest) : "",
                      list_of(known, "and"))};
}

Json check_value(const Schema& schema, const Json& value, const std::string& name);

Json check_fields(const Fields& fields, const Json& given, const std::string& prefix) {
  for (const auto& [name, value] : given.get_ref<const Json::object_t&>()) {
    if (std::ranges::find(fields, name, &Field::name) == fields.end()) throw unknown_parameter(fields, prefix, name);
  }
  Json checked = Json::object();
  for (const Field& field : fields) {
    const auto value = given.find(field.name);
    if (value != given.end() && !value->is_null()) {
      checked[field.name] = check_value(field.schema, *value, prefix + field.name);
    } else if (field.is_required) {
      throw Error(ErrorCode::kInvalidArgument, fmt::format("The parameter {}{} is missing.", prefix, field.name),
                  fmt::format("Add it, as {}. {}", expectation(field.schema), field.description));
    } else {
      checked[field.name] = default_of(field);
    }
  }
  return checked;
}

Json to_container(const Schema& schema, const Json& value, const std::string& name) {
  Json container = value.is_string() ? unfold(schema, value.get<std::string>(), name) : value;
  // PowerShell writes a list of one as that one.
  if (schema.type == Type::kArray && !container.is_array()) container = Json::array({container});
  if (schema.type != Type::kArray && !container.is_object()) return {};
  if (schema.type == Type::kObject) return check_fields(schema.fields, container, name + '.');
  for (const auto& entry : container.items()) {
    entry.value() = check_value(schema.element.front(), entry.value(), fmt::format("{}[{}]", name, entry.key()));
  }
  return container;
}

Json check_value(const Schema& schema, const Json& value, const std::string& name) {
  if (schema.type == Type::kAny) return value;
  const bool is_container = schema.type == Type::kArray || schema.type == Type::kMap || schema.type == Type::kObject;
  Json checked = is_container ? to_container(schema, value, name) : to_scalar(schema, value);
  if (checked.is_null()) {
    // PowerShell's ConvertTo-Json writes the name of its type for whatever lies more than two levels deep.
    const bool was_cut_short = is_container && text_of(value).starts_with("System.");
    throw Error(
        ErrorCode::kInvalidArgument, fmt::format("The parameter {} cannot be {}.", name, in_quotes(text_of(value))),
        fmt::format("Give {}.{}", expectation(schema), was_cut_short ? " Add -Depth 10 to ConvertTo-Json." : ""));
  }
  return checked;
}

}  // namespace

Json check_parameters(const Fields& parameters, const Json& given) {
  return check_fields(parameters, given, "");
}

Json default_of(const Field& parameter) {
  return parameter.default_value ? check_value(parameter.schema, *parameter.default_value, parameter.name) : Json();
}

}  // namespace etwlens::api
