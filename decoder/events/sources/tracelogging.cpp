#include "decoder/events/sources/tracelogging.h"

#include "decoder/base/byte_cursor.h"
#include "decoder/base/error.h"
#include "decoder/events/sources/tdh_types.h"

namespace etwlens::events {
namespace {

using Source = Extent::Source;

constexpr uint8_t kChainFlag = 0x80;  // another byte follows
constexpr uint8_t kInTypeMask = 0x1F;
constexpr uint8_t kCountMask = 0x60;
constexpr uint8_t kCountInSchema = 0x20;
constexpr uint8_t kCountInPayload = 0x40;
constexpr uint8_t kCustomEncoding = 0x60;
constexpr uint8_t kStructInType = 24;

// Both kinds of item start with their own size, which counts itself.
Bytes body_of(Bytes item) {
  if (item.size() < sizeof(uint16_t)) return {};
  const size_t size = load<uint16_t>(item.data());
  return size < sizeof(uint16_t) || size > item.size() ? Bytes{} : item.first(size).subspan(sizeof(uint16_t));
}

// Throws Error on a damaged schema.
class SchemaReader {
 public:
  explicit SchemaReader(Bytes item) : cursor_(body_of(item), "The TraceLogging schema") {}

  EventSchema read() {
    skip_tags();
    std::string name = bounded_name(cursor_.narrow_string());
    FieldSchemas fields;
    while (!cursor_.at_end()) fields.push_back(read_field(0));
    make_names_unique(fields);
    return {std::move(name), std::make_shared<const FieldSchemas>(std::move(fields))};
  }

 private:
  FieldSchema read_field(size_t depth) {
    if (depth > kMaxStructDepth || ++field_count_ > kMaxFieldsPerEvent) {
      throw Error(ErrorCode::kTooLarge, "The TraceLogging schema is too large.", "Read the event's raw bytes.");
    }
    FieldSchema field{.name = cursor_.narrow_string()};
    const uint8_t in_byte = cursor_.u8();
    const uint8_t out_byte = (in_byte & kChainFlag) != 0 ? cursor_.u8() : 0;
    if ((out_byte & kChainFlag) != 0) skip_tags();
    const auto in_type = static_cast<uint8_t>(in_byte & kInTypeMask);
    const auto out_type = static_cast<uint8_t>(out_byte & ~kChainFlag);

    const int counting = in_byte & kCountMask;
    if (counting == kCountInSchema) field.count = {Source::kFixed, cursor_.u16()};
    if (counting == kCountInPayload) field.count = {Source::kPrefix};
    if (counting == kCustomEncoding) {
      cursor_.skip(cursor_.u16());
      field.type = FieldType::kBinary;
      field.length = {Source::kBytePrefix};
    } else if (in_type == kStructInType) {
      // The out-type of a structure is the number of its members.
      field.type = FieldType::kStruct;
      while (field.members.size() < out_type) field.members.push_back(read_field(depth + 1));
    } else {
      if (in_type == kBinaryInType) field.length = {Source::kBytePrefix};
      apply_type(field, in_type, meaning_of_tracelogging_out_type(out_type));
    }
    return field;
  }

  void skip_tags() {
    while ((cursor_.u8() & kChainFlag) != 0) {
    }
  }

  ByteCursor cursor_;
  size_t field_count_ = 0;
};

}  // namespace

std::shared_ptr<const EventSchema> parse_tracelogging_schema(Bytes item) {
  try {
    return std::make_shared<const EventSchema>(SchemaReader(item).read());
  } catch (const Error&) {
    return nullptr;
  }
}

std::string provider_name_in_traits(Bytes item) {
  const Bytes body = body_of(item);
  return body.empty() ? "" : bounded_name(ByteCursor(body, "The provider's traits").narrow_string());
}

std::shared_ptr<const EventSchema> TraceLoggingCache::schema_of(Bytes item) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = schemas_.find(as_text(item)); found != schemas_.end()) return found->second;
  if (bytes_ > kMaxBytes) {
    schemas_.clear();
    bytes_ = 0;
  }
  bytes_ += item.size();
  return schemas_.emplace(as_text(item), parse_tracelogging_schema(item)).first->second;
}

}  // namespace etwlens::events
