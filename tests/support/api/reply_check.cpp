#include "tests/support/api/reply_check.h"

#include <algorithm>
#include <stdexcept>

#include <nlohmann/json.hpp>

#include "decoder/base/guid.h"
#include "decoder/base/time.h"

namespace etwlens::testing {
namespace {

using Type = api::Schema::Type;

bool text_fits(const std::string& text, const api::Schema& schema) {
  switch (schema.type) {
    case Type::kChoice: return std::ranges::count(schema.choices, text) != 0;
    case Type::kAddress: return text.starts_with("0x");
    case Type::kGuid: return Guid::parse(text).has_value();
    case Type::kTime: return FileTime::parse(text).has_value();
    default: return true;
  }
}

bool has_type(const api::Json& value, const api::Schema& schema) {
  switch (schema.type) {
    case Type::kBoolean: return value.is_boolean();
    case Type::kInteger: return value.is_number_integer();
    case Type::kNumber: return value.is_number();
    case Type::kArray: return value.is_array();
    case Type::kMap:
    case Type::kObject: return value.is_object();
    default: return value.is_string() && text_fits(value.get<std::string>(), schema);
  }
}

void check_fields(const api::Json& object, const api::Fields& fields, const std::string& place) {
  for (const api::Field& field : fields) {
    if (!field.is_occasional && !object.contains(field.name))
      throw std::runtime_error(place + '.' + field.name + " is missing");
  }
  for (const auto& member : object.items()) {
    const auto field = std::ranges::find(fields, member.key(), &api::Field::name);
    if (field == fields.end()) throw std::runtime_error(place + '.' + member.key() + " is not described");
    check_reply(member.value(), field->schema, place + '.' + member.key());
  }
}

}  // namespace

void check_reply(const api::Json& value, const api::Schema& schema, const std::string& place) {
  if (schema.type == Type::kAny || (value.is_null() && schema.nullable)) return;
  if (!has_type(value, schema)) throw std::runtime_error(place + " cannot be " + value.dump());
  if (schema.type == Type::kObject) {
    check_fields(value, schema.fields, place);
  } else if (value.is_structured()) {
    for (const api::Json& element : value) check_reply(element, schema.element.front(), place + "[]");
  }
}

}  // namespace etwlens::testing
