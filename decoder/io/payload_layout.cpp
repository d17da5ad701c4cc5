#include "decoder/io/payload_layout.h"

#include "decoder/base/text.h"
#include "decoder/events/builtin/builtin_schemas.h"
#include "decoder/events/payload/plain_values.h"

namespace etwlens::io {

std::optional<uint64_t> FieldPlace::number(Bytes payload) const {
  if (!offset) return std::nullopt;
  return events::little_endian(bytes(payload));
}

std::string FieldPlace::text(Bytes payload) const {
  if (!offset) return {};
  const Bytes rest = payload.subspan(*offset);
  size_t length = 0;
  while (length + 2 <= rest.size() && load<uint16_t>(&rest[length]) != 0) {
    if (length == 2 * kMaxNameLength) return utf16_to_utf8(rest.first(length)).append("...");
    length += 2;
  }
  return utf16_to_utf8(rest.first(length));
}

PayloadLayout::PayloadLayout(const EventType& type) : pointer_size_(type.pointer_size) {
  const events::EventSchema* const schema = events::find_schema(events::builtin_schemas(), type).event;
  if (schema == nullptr) return;
  fields_ = schema->fields.get();
  for (const events::FieldSchema& field : *fields_) {
    const std::optional<size_t> size = events::fixed_size(field.type, pointer_size_);
    if (!size || field.optional) break;
    least_size_ += *size;
  }
}

FieldPlace PayloadLayout::place(std::string_view name) const {
  if (fields_ == nullptr) return {};
  size_t offset = 0;
  for (const events::FieldSchema& field : *fields_) {
    if (field.optional) break;
    const std::optional<size_t> size = events::fixed_size(field.type, pointer_size_);
    if (field.name == name) return {offset, size.value_or(0)};
    if (!size) break;
    offset += *size;
  }
  return {};
}

}  // namespace etwlens::io
