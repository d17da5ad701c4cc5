#include "decoder/events/payload/payload_walker.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/events/payload/plain_values.h"
#include "decoder/events/payload/value_text.h"

namespace etwlens::events {
namespace {

using Source = Extent::Source;

// Each completes a sentence about a field.
constexpr std::string_view kCutShort = "runs past the end of the payload";
constexpr std::string_view kUnknownType = "has a type that is not known";
constexpr std::string_view kBadExtent = "takes its size from a field that is not an earlier number";
constexpr std::string_view kTooManyValues = "holds more values than an event can";

size_t unit_of(FieldType type) {
  return type == FieldType::kUtf16 ? 2 : 1;
}

// The bytes before the first zero character, or all whole characters if there is none.
size_t text_size(Bytes text, size_t unit) {
  size_t size = 0;
  while (size + unit <= text.size() && (text[size] | text[size + unit - 1]) != 0) size += unit;
  return size;
}

Bytes without_trailing_zeros(Bytes text, size_t unit) {
  while (text.size() >= unit && (text.back() | text[text.size() - unit]) == 0) text = text.first(text.size() - unit);
  return text;
}

// Failure is a returned value here: a scan may meet millions of events that do not fit their schema.
class Walker {
 public:
  Walker(Bytes payload, size_t pointer_size) : rest_(payload), pointer_size_(pointer_size == 4 ? 4 : 8) {}

  DecodedEvent walk(const FieldSchemas& schemas) && {
    decoded_.fields.reserve(schemas.size());
    for (const FieldSchema& schema : schemas) {
      if (schema.optional && rest_.empty()) break;
      const Bytes before = rest_;
      if (read_field(schema, decoded_.fields)) continue;
      const std::string what = schema.name.empty() ? "A reserved field" : "The field " + schema.name;
      keep_raw(decoded_, before, fmt::format("{} {}.", what, failure_));
      return std::move(decoded_);
    }
    if (!rest_.empty()) keep_raw(decoded_, rest_, "The payload is longer than its schema describes.");
    return std::move(decoded_);
  }

  std::optional<Bytes> place(const FieldSchemas& schemas, std::vector<FieldPlace>& places) && {
    places_ = &places;
    decoded_.fields.reserve(schemas.size());
    for (const FieldSchema& schema : schemas) {
      if (schema.optional && rest_.empty()) break;
      if (!read_field(schema, decoded_.fields)) return {};
    }
    return rest_;
  }

 private:
  bool read_field(const FieldSchema& schema, Fields& siblings) {
    if (schema.name.empty()) return take_placed(schema, siblings).has_value();
    std::optional<Value> value =
        schema.count.source == Source::kNone ? read_value(schema, siblings) : read_array(schema, siblings);
    if (value) siblings.push_back({schema.name, std::move(*value)});
    return value.has_value();
  }

  std::optional<Value> read_array(const FieldSchema& schema, const Fields& siblings) {
    const bool to_the_end = schema.count.source == Source::kRest;
    const Bytes before = rest_;
    const std::optional<uint64_t> count = resolve(schema.count, siblings);
    if (!count) return {};
    note_place(nullptr, before, {});
    Values values;
    while (to_the_end ? !rest_.empty() : values.size() < *count) {
      std::optional<Value> value = read_value(schema, siblings);
      if (!value) return {};
      values.push_back(std::move(*value));
    }
    return Value{std::move(values)};
  }

  std::optional<Value> read_value(const FieldSchema& schema, const Fields& siblings) {
    if (++values_read_ > kMaxValuesPerEvent) return fail(kTooManyValues);
    switch (schema.type) {
      case FieldType::kStruct: return read_struct(schema);
      case FieldType::kBits:
      case FieldType::kFlag: return read_bits(schema);
      case FieldType::kCompactSwitches: return read_switches(schema);
      default: break;
    }
    const std::optional<Bytes> bytes = take_placed(schema, siblings);
    if (!bytes) return {};
    // To find places takes only the numbers, which may be the sizes of later fields.
    if (places_ != nullptr && !fixed_size(schema.type, pointer_size_)) return Value{std::string()};
    return plain_value(schema.type, *bytes);
  }

  std::optional<Value> read_struct(const FieldSchema& schema) {
    Fields members;
    members.reserve(schema.members.size());
    for (const FieldSchema& member : schema.members) {
      // An empty array reads no value, yet it is one.
      if (member.count.source != Source::kNone) ++values_read_;
      if (!read_field(member, members)) return {};
    }
    return Value{std::move(members)};
  }

  std::optional<Value> read_bits(const FieldSchema& schema) {
    if (rest_.empty()) return fail(kCutShort);
    const uint64_t bits = (rest_.front() >> schema.first_bit) & ((1U << schema.bit_count) - 1);
    return schema.type == FieldType::kFlag ? Value{bits != 0} : Value{bits};
  }

  std::optional<Value> read_switches(const FieldSchema& schema) {
    const std::optional<CompactSwitchBatch> batch = read_compact_switches(rest_);
    if (!batch) return fail(kCutShort);
    const Bytes before = rest_;
    rest_ = rest_.subspan(batch->size);
    note_place(&schema, before, before.first(batch->size));
    return switches_value(batch->switches);
  }

  std::optional<Bytes> take_placed(const FieldSchema& schema, const Fields& siblings) {
    const Bytes before = rest_;
    const std::optional<Bytes> value = take_value(schema, siblings);
    if (value) note_place(&schema, before, *value);
    return value;
  }

  void note_place(const FieldSchema* schema, Bytes before, Bytes value) {
    if (places_ == nullptr || before.size() == rest_.size()) return;
    places_->push_back({schema, before.first(before.size() - rest_.size()), value});
  }

  // Moves past one value, and gives its bytes without any prefix or terminator.
  std::optional<Bytes> take_value(const FieldSchema& schema, const Fields& siblings) {
    if (const std::optional<size_t> size = fixed_size(schema.type, pointer_size_)) return take(*size);
    switch (schema.type) {
      case FieldType::kUtf16:
      case FieldType::kNarrow: return take_text(schema, siblings);
      case FieldType::kBinary:
      case FieldType::kIpAddress:
      case FieldType::kSocketAddress: return take_sized(schema, siblings);
      case FieldType::kSid: return take_sid();
      case FieldType::kTokenUser: return take_token_user();
      default: return fail(kUnknownType);
    }
  }

  std::optional<Bytes> take_text(const FieldSchema& schema, const Fields& siblings) {
    const size_t unit = unit_of(schema.type);
    if (schema.length.source == Source::kNone) return take_terminated(unit);
    const std::optional<Bytes> text = take_sized(schema, siblings);
    if (!text) return {};
    // A buffer of fixed size holds stale bytes after its text.
    if (schema.length.source == Source::kFixed) return text->first(text_size(*text, unit));
    return without_trailing_zeros(*text, unit);
  }

  // Some writers leave out the zero of the last string.
  std::optional<Bytes> take_terminated(size_t unit) {
    if (rest_.size() < unit) return fail(kCutShort);
    const Bytes text = rest_.first(text_size(rest_, unit));
    rest_ = rest_.subspan(text.size());
    if (rest_.size() >= unit) rest_ = rest_.subspan(unit);
    return text;
  }

  std::optional<Bytes> take_sized(const FieldSchema& schema, const Fields& siblings) {
    const Source source = schema.length.source;
    if (source == Source::kNone || source == Source::kRest) return take(rest_.size());
    const std::optional<uint64_t> length = resolve(schema.length, siblings);
    if (!length) return {};
    if (*length > rest_.size()) return fail(kCutShort);
    return take(*length * (source == Source::kBytePrefix ? 1 : unit_of(schema.type)));
  }

  std::optional<Bytes> take_sid() {
    const std::optional<size_t> size = sid_size(rest_);
    return size ? take(*size) : fail(kCutShort);
  }

  std::optional<Bytes> take_token_user() {
    const std::optional<Bytes> start = take(sizeof(uint32_t));
    if (!start) return {};
    if (load<uint32_t>(start->data()) == 0) return Bytes{};
    if (!take(2 * pointer_size_ - start->size())) return {};
    return take_sid();
  }

  std::optional<uint64_t> resolve(const Extent& extent, const Fields& siblings) {
    switch (extent.source) {
      case Source::kSibling: return number_at(siblings, extent.value);
      case Source::kTopLevel: return number_at(decoded_.fields, extent.value);
      case Source::kPrefix:
      case Source::kBytePrefix: {
        const std::optional<Bytes> prefix = take(sizeof(uint16_t));
        if (!prefix) return {};
        return load<uint16_t>(prefix->data());
      }
      default: return extent.value;
    }
  }

  std::optional<uint64_t> number_at(const Fields& fields, size_t index) {
    const std::optional<uint64_t> number = index < fields.size() ? as_unsigned(fields[index].value) : std::nullopt;
    return number ? number : fail(kBadExtent);
  }

  std::optional<Bytes> take(size_t count) {
    if (count > rest_.size()) return fail(kCutShort);
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  std::nullopt_t fail(std::string_view why) {
    failure_ = why;
    return std::nullopt;
  }

  Bytes rest_;
  size_t pointer_size_;
  size_t values_read_ = 0;
  std::string_view failure_;
  DecodedEvent decoded_;
  std::vector<FieldPlace>* places_ = nullptr;
};

}  // namespace

DecodedEvent walk_payload(const FieldSchemas& schemas, Bytes payload, size_t pointer_size) {
  return Walker(payload, pointer_size).walk(schemas);
}

std::optional<Bytes> place_fields(const FieldSchemas& schemas, Bytes payload, size_t pointer_size,
                                  std::vector<FieldPlace>& places) {
  places.clear();
  return Walker(payload, pointer_size).place(schemas, places);
}

void keep_raw(DecodedEvent& decoded, Bytes bytes, std::string problem) {
  decoded.problem = std::move(problem);
  if (bytes.empty()) return;
  std::string name(kRawField);
  while (find_field(decoded.fields, name) != nullptr) name += '_';
  decoded.fields.push_back({std::move(name), {hex_bytes(bytes)}});
}

}  // namespace etwlens::events
