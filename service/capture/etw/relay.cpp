#include "service/capture/etw/relay.h"

#include <algorithm>
#include <utility>

#include "decoder/events/extended_items.h"
#include "decoder/events/providers.h"
#include "decoder/ipt/input/payload.h"

namespace etwlens::etw {
namespace {

constexpr size_t kMaxItemBytes = 65'520;
constexpr size_t kTracedPidOffset = 8;

// Older headers have fewer members than a record, and a file's reader leaves the others zero.
EventType type_of(const EventHeader& header) {
  EventType type{.provider = header.provider, .pointer_size = 8};
  if ((header.flags & EventHeader::kPointer32) != 0) type.pointer_size = 4;
  if ((header.flags & EventHeader::kTraceMessage) != 0) {
    type.kind = EventKind::kWpp;
    type.id = header.id;
    return type;
  }
  type.version = header.version;
  type.opcode = header.opcode;
  type.level = header.level;
  if ((header.flags & EventHeader::kClassic) != 0) return type;

  constexpr uint16_t kLayoutFlags =
      EventHeader::kHasExtendedItems | EventHeader::kPointer32 | EventHeader::kPointer64 | EventHeader::kProcessorIndex;
  type.kind = EventKind::kManifest;
  type.keyword = header.keyword;
  type.id = header.id;
  type.task = header.task;
  type.flags = static_cast<uint16_t>(header.flags & ~kLayoutFlags);
  type.property = header.property;
  type.channel = header.channel;
  return type;
}

Event to_event(const EventRecord& record, ByteBuffer& items) {
  items.clear();
  for (const ExtendedData& item : std::span(record.extended, record.extended_count)) {
    if (item.size <= kMaxItemBytes) append_extended_item(items, ExtendedType{item.type}, {item.data, item.size});
  }
  const bool has_index = (record.header.flags & EventHeader::kProcessorIndex) != 0;
  return {.type = type_of(record.header),
          .raw_time = record.header.time,
          .cpu = has_index ? record.processor : static_cast<uint16_t>(record.processor & 0xFF),
          .pid = record.header.pid,
          .tid = record.header.tid,
          .processor_time = record.header.processor_time,
          .activity = record.header.activity,
          .extended = items,
          .payload = {record.payload, record.payload_size}};
}

}  // namespace

Relay::Relay(capture::Sink& sink, int64_t start_time, std::vector<uint32_t> traced_pids, Supplement* supplement)
    : sink_(sink), start_time_(start_time), traced_pids_(std::move(traced_pids)), supplement_(supplement) {}

void Relay::on_record(const EventRecord& record) noexcept {
  try {
    relay(record);
  } catch (const std::bad_alloc&) {
    ++events_lost_;
  }
}

void Relay::relay(const EventRecord& record) {
  if (record.header.provider == kLostEvents) {
    if (record.header.opcode == kLostBackingFile) ++buffers_lost_;
    return;
  }
  Event event = to_event(record, items_);
  // The stream's header is made up by the consumer's library, and its time is not the counter's.
  if (std::exchange(is_first_, false) && record.header.provider == providers::kEventTrace &&
      record.header.opcode == 0) {
    event.raw_time = start_time_;
  }
  if (is_unwanted_trace(event)) return;
  sink_.push(event);
  if (supplement_ != nullptr) supplement_->offer(record, event);
}

bool Relay::is_unwanted_trace(const Event& event) const {
  if (traced_pids_.empty() || !ipt::is_processor_trace(event.type)) return false;
  return event.payload.size() >= ipt::kPayloadHeaderSize &&
         std::ranges::count(traced_pids_, load<uint32_t>(&event.payload[kTracedPidOffset])) == 0;
}

}  // namespace etwlens::etw
