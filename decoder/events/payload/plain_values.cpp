#include "decoder/events/payload/plain_values.h"

#include <array>
#include <charconv>

#include "decoder/base/text.h"
#include "decoder/base/time.h"
#include "decoder/events/payload/value_text.h"

namespace etwlens::events {
namespace {

// Through its shortest decimal form, so that 0.1f does not show as 0.10000000149.
double widen(float number) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  double wide = number;
  std::from_chars(digits.data(), end, wide);
  return wide;
}

// Values such as "never" lie outside the calendar.
std::string file_time_text(Bytes bytes) {
  const FileTime time{load<int64_t>(bytes.data())};
  return time.is_valid() ? time.to_string() : hex_address(little_endian(bytes));
}

}  // namespace

Value plain_value(FieldType type, Bytes bytes) {
  using enum FieldType;
  switch (type) {
    case kInt8: return {int64_t{load<int8_t>(bytes.data())}};
    case kInt16: return {int64_t{load<int16_t>(bytes.data())}};
    case kInt32: return {int64_t{load<int32_t>(bytes.data())}};
    case kInt64: return {load<int64_t>(bytes.data())};
    case kUint8:
    case kUint16:
    case kUint32:
    case kUint64:
    case kSize: return {little_endian(bytes)};
    case kPointer:
    case kAddress32:
    case kAddress64: return {Address{little_endian(bytes)}};
    case kFloat: return {widen(load<float>(bytes.data()))};
    case kDouble: return {load<double>(bytes.data())};
    case kBool8:
    case kBool32: return {little_endian(bytes) != 0};
    case kGuid: return {load<Guid>(bytes.data()).to_string()};
    case kFileTime: return {file_time_text(bytes)};
    case kSystemTime: return {system_time_text(bytes)};
    case kIpv4:
    case kIpv6:
    case kIpAddress: return {ip_address_text(bytes)};
    case kPort: return {uint64_t{bytes[0]} << 8 | bytes[1]};
    case kSid:
    case kTokenUser: return {sid_text(bytes)};
    case kUtf16: return {utf16_to_utf8(bytes)};
    case kNarrow: return {narrow_to_utf8(bytes)};
    case kSocketAddress: return {socket_address_text(bytes)};
    default: return {hex_bytes(bytes)};
  }
}

std::optional<uint64_t> unsigned_bits(const Value& value, FieldType type) {
  const std::optional<uint64_t> number = as_unsigned(value);
  const size_t size = fixed_size(type, sizeof(uint64_t)).value_or(0);
  if (!number || size == 0 || size >= sizeof(uint64_t)) return number;
  return *number & ((uint64_t{1} << (size * 8)) - 1);
}

Value switches_value(std::span<const CompactSwitch> switches) {
  Values values;
  values.reserve(switches.size());
  for (const CompactSwitch& change : switches) {
    Fields fields;
    const auto add = [&](const char* name, const auto& number) {
      if (number) fields.push_back({name, {int64_t{*number}}});
    };
    add("TimeStamp", std::optional(change.raw_time));
    add("OldThreadID", std::optional(change.old_tid));
    add("OldThreadPriority", change.old_priority);
    add("OldThreadStateOrWaitReason", change.old_state_or_wait_reason);
    add("NewThreadWaitTime", change.new_wait_ticks);
    values.push_back({std::move(fields)});
  }
  return {std::move(values)};
}

}  // namespace etwlens::events
