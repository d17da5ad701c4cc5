#pragma once

#include <cstdint>
#include <string_view>

#include "decoder/events/schema.h"

// Windows declares a field by an in-type (how it is stored) and an out-type (what it means).
namespace etwlens::events {

// The out-types that change how a value is shown.
enum class Meaning : uint8_t {
  kPlain,
  kText,
  kBoolean,
  kHex,
  kPort,
  kIpv4,
  kIpv6,
  kSocketAddress,
  kFileTime,
  kCodePointer,
};

// TDH_INTYPE numbers, which TraceLogging shares. A name has no "win:" prefix; one that is not known gives 0.
uint16_t in_type_named(std::string_view name);
constexpr uint16_t kBinaryInType = 14;

Meaning meaning_of_out_type(uint16_t out_type);
Meaning meaning_of_out_type_named(std::string_view name);
Meaning meaning_of_tracelogging_out_type(uint8_t out_type);

// Completes a field that has its declared count and length.
void apply_type(FieldSchema& field, uint16_t in_type, Meaning meaning);

}  // namespace etwlens::events
