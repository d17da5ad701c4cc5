#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "decoder/events/event.h"
#include "decoder/events/schema.h"

namespace etwlens::io {

// In UTF-16 units. A longer name is cut, and ends with an ellipsis.
constexpr size_t kMaxNameLength = 1024;

// Where a field lies. Each function takes a payload that fits the layout, and gives nothing for an absent field.
struct FieldPlace {
  std::optional<size_t> offset;
  size_t size = 0;

  Bytes bytes(Bytes payload) const { return offset ? payload.subspan(*offset, size) : Bytes(); }
  std::optional<uint64_t> number(Bytes payload) const;
  std::string text(Bytes payload) const;
};

// The places that an event type's built-in schema gives its fields, up to the first text. Reading by place costs a
// fraction of decoding, and leaves the versions' differences to the schema.
class PayloadLayout {
 public:
  explicit PayloadLayout(const EventType& type);

  // False too if the type's version has no schema.
  bool fits(Bytes payload) const { return fields_ != nullptr && payload.size() >= least_size_; }
  FieldPlace place(std::string_view name) const;

 private:
  const events::FieldSchemas* fields_ = nullptr;
  size_t pointer_size_;
  size_t least_size_ = 0;
};

}  // namespace etwlens::io
