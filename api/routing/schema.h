#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace etwlens::api {

struct Field;

// The shape of a value. It checks parameters, and describes them and replies in the OpenAPI document.
struct Schema {
  enum class Type { kAny, kBoolean, kInteger, kNumber, kText, kChoice, kAddress, kGuid, kTime, kArray, kMap, kObject };

  Type type = Type::kAny;
  std::string name;  // of a shared component, such as "Frame"
  bool nullable = false;
  bool paged = false;
  int64_t minimum = std::numeric_limits<int64_t>::min();
  int64_t maximum = std::numeric_limits<int64_t>::max();
  std::vector<std::string> choices;
  std::vector<Schema> element;  // the one of an array or a map
  std::vector<Field> fields;
};

// A parameter, or a field of a reply. Unless marked below, a parameter may be left out and a reply's field is there.
struct Field {
  std::string name;
  Schema schema;
  std::string description;
  bool is_required = false;
  bool is_occasional = false;
  std::optional<std::string> default_value;  // as it would be written in a query
};

using Fields = std::vector<Field>;

Field required(Field parameter);
Field with_default(Field parameter, std::string value);
// A reply's field that only some replies have.
Field occasional(Field field);
// For parameters and fields that several routes share.
Fields operator+(Fields left, const Fields& right);

// Each comment names the type that Arguments gives for such a parameter.
namespace schema {

Schema any();
Schema boolean();  // bool
Schema integer();  // any integer type that holds the range
Schema integer(int64_t minimum, int64_t maximum);
Schema number();  // double
Schema number(int64_t minimum, int64_t maximum);
Schema text();                                    // std::string
Schema choice(std::vector<std::string> choices);  // std::string, spelled as here
Schema address();                                 // uint64_t
Schema guid();                                    // Guid
Schema time();                                    // std::string: RFC 3339 or a span, checked and kept as text
Schema array(Schema element);                     // std::vector; in a query "a,b,c" or JSON
Schema object(Fields fields);                     // Arguments; in a query "outer.inner=1" or JSON
Schema map(Schema value);                         // an object with free keys

// {items, next} after the `extra` fields. A route with this reply takes `limit` and `cursor`.
Schema page(Schema item, Fields extra = {});
Schema nullable(Schema schema);
Schema named(std::string name, Schema schema);

}  // namespace schema
}  // namespace etwlens::api
