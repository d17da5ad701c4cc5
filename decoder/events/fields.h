#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace etwlens::events {

// A pointer. It is kept apart from numbers because it is shown in hex.
struct Address {
  uint64_t value = 0;

  friend bool operator==(const Address&, const Address&) = default;
};

struct Field;
struct Value;
using Fields = std::vector<Field>;
using Values = std::vector<Value>;

// GUIDs, SIDs, times, network addresses and binary data (as hex) are text.
struct Value {
  std::variant<uint64_t, int64_t, bool, double, Address, std::string, Values, Fields> data;
};

struct Field {
  std::string name;
  Value value;
  std::string label;  // what the schema's value map calls the number, if anything
};

// The field that holds, as hex, the part of a payload that could not be decoded.
constexpr std::string_view kRawField = "raw";

struct DecodedEvent {
  Fields fields;
  std::optional<std::string> message;  // the provider's sentence with the values filled in
  std::optional<std::string> problem;  // why some or all of the payload was not decoded
};

// The first field of that name, or null.
const Field* find_field(const Fields& fields, std::string_view name);

// An integer, a Boolean or an address as 64 bits. Negative numbers wrap.
std::optional<uint64_t> as_unsigned(const Value& value);

// As it reads in a sentence. The parts of arrays and structures are separated by commas.
std::string to_text(const Value& value);

}  // namespace etwlens::events
