#pragma once

#include <cstdint>
#include <optional>

#include "decoder/base/bytes.h"
#include "decoder/base/guid.h"

namespace etwlens {

// ETW's own "no process" and "no thread".
constexpr uint32_t kNoId = 0xFFFFFFFF;

// What identifies an event within its provider. The values are stored.
enum class EventKind : uint8_t {
  kClassic = 0,   // system, compact, PerfInfo, full and instance headers: opcode and version
  kManifest = 1,  // EVENT_HEADER: id and version, or a TraceLogging schema among the extended items
  kWpp = 2,       // `id` is the message number, and the provider is the message GUID
};

// The part of a header that all events of one type share.
struct EventType {
  Guid provider;
  uint64_t keyword = 0;
  uint16_t id = 0;
  uint16_t version = 0;
  uint16_t task = 0;
  uint16_t flags = 0;  // EVENT_HEADER's, less the bits for extended items and pointer width; for WPP, its options
  uint16_t property = 0;
  uint8_t opcode = 0;
  uint8_t level = 0;
  uint8_t channel = 0;
  uint8_t pointer_size = 8;
  EventKind kind = EventKind::kClassic;

  friend bool operator==(const EventType&, const EventType&) = default;
};

// One whole record, from any source. It borrows its bytes, which last until the source is asked for the next event.
struct Event {
  EventType type;
  int64_t raw_time = 0;
  uint16_t clock = 0;  // which of the trace's clocks counts raw_time, and any time stamp in the payload
  uint16_t cpu = 0;
  // From the header: the writer, which is not always whom the event is about.
  uint32_t pid = kNoId;
  uint32_t tid = kNoId;
  uint64_t processor_time = 0;  // or kernel time in the low half and user time in the high
  Guid activity;
  // Items as an .etl file chains them. What older headers hold besides (counters, instance ids) is put here too.
  Bytes extended;
  Bytes payload;
};

}  // namespace etwlens
