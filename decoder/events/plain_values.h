#pragma once

#include <span>

#include "decoder/events/compact_switches.h"
#include "decoder/events/fields.h"
#include "decoder/events/schema.h"

namespace etwlens::events {

// A number, text or binary data whose bounds are known. For a type of fixed size, `bytes` has exactly that size.
Value plain_value(FieldType type, Bytes bytes);

// An integer's bits as the payload holds them: a 32-bit -1 gives 0xffffffff.
std::optional<uint64_t> unsigned_bits(const Value& value, FieldType type);

Value switches_value(std::span<const CompactSwitch> switches);

}  // namespace etwlens::events
