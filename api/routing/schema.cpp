#include "api/routing/schema.h"

#include <utility>

namespace etwlens::api {

Field required(Field parameter) {
  parameter.is_required = true;
  return parameter;
}

Field with_default(Field parameter, std::string value) {
  parameter.default_value = std::move(value);
  return parameter;
}

Field occasional(Field field) {
  field.is_occasional = true;
  return field;
}

Fields operator+(Fields left, const Fields& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

namespace schema {

using enum Schema::Type;

Schema any() {
  return {.type = kAny};
}

Schema boolean() {
  return {.type = kBoolean};
}

Schema integer() {
  return {.type = kInteger};
}

Schema integer(int64_t minimum, int64_t maximum) {
  return {.type = kInteger, .minimum = minimum, .maximum = maximum};
}

Schema number() {
  return {.type = kNumber};
}

Schema number(int64_t minimum, int64_t maximum) {
  return {.type = kNumber, .minimum = minimum, .maximum = maximum};
}

Schema text() {
  return {.type = kText};
}

Schema choice(std::vector<std::string> choices) {
  return {.type = kChoice, .choices = std::move(choices)};
}

Schema address() {
  return {.type = kAddress};
}

Schema guid() {
  return {.type = kGuid};
}

Schema time() {
  return {.type = kTime};
}

Schema array(Schema element) {
  return {.type = kArray, .element = {std::move(element)}};
}

Schema object(Fields fields) {
  return {.type = kObject, .fields = std::move(fields)};
}

Schema map(Schema value) {
  return {.type = kMap, .element = {std::move(value)}};
}

Schema page(Schema item, Fields extra) {
  extra.push_back({"items", array(std::move(item)), "This page of the list."});
  extra.push_back({"next", nullable(text()), "The `cursor` of the next page, or null after the last."});
  return {.type = kObject, .paged = true, .fields = std::move(extra)};
}

Schema nullable(Schema schema) {
  schema.nullable = true;
  return schema;
}

Schema named(std::string name, Schema schema) {
  schema.name = std::move(name);
  return schema;
}

}  // namespace schema
}  // namespace etwlens::api
