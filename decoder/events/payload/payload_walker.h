#pragma once

#include "decoder/events/fields.h"
#include "decoder/events/schema.h"

namespace etwlens::events {

// Arrays of empty structures take no bytes, so the payload's size alone does not bound the work.
constexpr size_t kMaxValuesPerEvent = size_t{1} << 17;

// Gives the fields up to the first that cannot be read, and the bytes from there on as `raw`.
DecodedEvent walk_payload(const FieldSchemas& schemas, Bytes payload, size_t pointer_size);

// Where one value lies in a payload. Each element of an array and each member of a structure has a place of its own.
struct FieldPlace {
  const FieldSchema* schema = nullptr;  // null for the count that precedes an array
  Bytes whole;
  Bytes value;  // without any prefix, terminator or stale bytes
};

// Fills `places`, which lie end to end, and gives the bytes that follow them. Nothing if a field cannot be read.
std::optional<Bytes> place_fields(const FieldSchemas& schemas, Bytes payload, size_t pointer_size,
                                  std::vector<FieldPlace>& places);

// Adds bytes that were not decoded, and the sentence that says why.
void keep_raw(DecodedEvent& decoded, Bytes bytes, std::string problem);

}  // namespace etwlens::events
