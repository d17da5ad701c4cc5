#pragma once

#include <algorithm>
#include <span>

#include "decoder/events/compact_switches.h"
#include "decoder/events/fields.h"
#include "decoder/events/schema.h"

namespace etwlens::events {

// The number in up to eight bytes. Any more are ignored.
inline uint64_t little_endian(Bytes bytes) {
  uint64_t value = 0;
  std::copy_n(bytes.begin(), std::min(bytes.size(), sizeof(value)), reinterpret_cast<uint8_t*>(&value));
  return value;
}

// A number, text or binary data whose bounds are known. For a type of fixed size, `bytes` has exactly that size.
Value plain_value(FieldType type, Bytes bytes);

// An integer's bits as the payload holds them: a 32-bit -1 gives 0xffffffff.
std::optional<uint64_t> unsigned_bits(const Value& value, FieldType type);

Value switches_value(std::span<const CompactSwitch> switches);

}  // namespace etwlens::events
