#include "decoder/etl/record.h"

#include "decoder/base/byte_cursor.h"
#include "decoder/events/extended_items.h"
#include "decoder/events/providers.h"

namespace etwlens::etl {
namespace {

constexpr size_t kTypeOffset = 2;
constexpr size_t kMarkerOffset = 3;

HeaderType header_type(const uint8_t* head) {
  if ((head[kMarkerOffset] & kEventMarker) == kEventMarker) return HeaderType{head[kTypeOffset]};
  return (head[kMarkerOffset] & kMessageMarkerMask) == kMessageMarker ? HeaderType::kMessage : HeaderType{};
}

// A group that Windows adds later has no GUID that we know, so its number is kept as the task.
void set_kernel_class(const KernelPrefix& prefix, EventType& type) {
  if (prefix.group == kProcessGroup && prefix.opcode == kImageLoadOpcode) {
    type.provider = providers::kImage;
  } else if (prefix.group < providers::kByKernelGroup.size()) {
    type.provider = providers::kByKernelGroup[prefix.group];
  } else {
    type.task = prefix.group;
  }
}

void set_origin(const PerfInfoHeader& header, Event& event) {
  event.raw_time = header.time;
}

void set_origin(const CompactHeader& header, Event& event) {
  event.raw_time = header.time;
  event.pid = header.pid;
  event.tid = header.tid;
}

void set_origin(const SystemHeader& header, Event& event) {
  set_origin(header.compact, event);
  event.processor_time = header.processor_time;
}

// Moves the front of the payload into an extended item.
bool move_to_item(Event& event, size_t size, ExtendedType type, ByteBuffer& items) {
  if (event.payload.size() < size) return false;
  append_extended_item(items, type, event.payload.first(size));
  event.payload = event.payload.subspan(size);
  event.extended = items;
  return true;
}

size_t message_header_size(uint16_t options) {
  const auto part = [options](uint16_t option, size_t size) { return (options & option) != 0 ? size : 0; };
  const size_t source = (options & MessageHeader::kComponent) != 0 ? 4 : part(MessageHeader::kGuid, sizeof(Guid));
  return sizeof(MessageHeader) + part(MessageHeader::kSequence, 4) + source + part(MessageHeader::kTime, 8) +
         part(MessageHeader::kIds, 8);
}

}  // namespace

size_t record_size(const uint8_t* head) {
  switch (header_type(head)) {
    case HeaderType::kSystem32:
    case HeaderType::kSystem64:
    case HeaderType::kCompact32:
    case HeaderType::kCompact64:
    case HeaderType::kPerfInfo32:
    case HeaderType::kPerfInfo64: return load<KernelPrefix>(head).size;
    case HeaderType::kFull32:
    case HeaderType::kFull64:
    case HeaderType::kInstance32:
    case HeaderType::kInstance64:
    case HeaderType::kEvent32:
    case HeaderType::kEvent64:
    case HeaderType::kMessage: return load<uint16_t>(head);
  }
  return 0;
}

bool RecordParser::parse(Bytes record, Event& event) {
  if (record.size() < kMinRecordSize) return false;
  event.type = {};
  event.pid = event.tid = kNoId;
  event.processor_time = 0;
  event.activity = {};
  event.extended = {};
  items_.clear();
  switch (header_type(record.data())) {
    case HeaderType::kSystem32: return parse_kernel<SystemHeader>(record, 4, event);
    case HeaderType::kSystem64: return parse_kernel<SystemHeader>(record, 8, event);
    case HeaderType::kCompact32: return parse_kernel<CompactHeader>(record, 4, event);
    case HeaderType::kCompact64: return parse_kernel<CompactHeader>(record, 8, event);
    case HeaderType::kPerfInfo32: return parse_kernel<PerfInfoHeader>(record, 4, event);
    case HeaderType::kPerfInfo64: return parse_kernel<PerfInfoHeader>(record, 8, event);
    case HeaderType::kFull32: return parse_full(record, 4, event);
    case HeaderType::kFull64: return parse_full(record, 8, event);
    case HeaderType::kInstance32: return parse_instance(record, 4, event);
    case HeaderType::kInstance64: return parse_instance(record, 8, event);
    case HeaderType::kEvent32: return parse_event(record, 4, event);
    case HeaderType::kEvent64: return parse_event(record, 8, event);
    case HeaderType::kMessage: return parse_message(record, event);
  }
  return false;
}

template <typename Header>
bool RecordParser::parse_kernel(Bytes record, uint8_t pointer_size, Event& event) {
  if (record.size() < sizeof(Header)) return false;
  const auto prefix = load<KernelPrefix>(record.data());
  set_kernel_class(prefix, event.type);
  event.type.version = prefix.version;
  event.type.opcode = prefix.opcode;
  event.type.pointer_size = pointer_size;
  set_origin(load<Header>(record.data()), event);
  event.payload = record.subspan(sizeof(Header));
  return prefix.extras == 0 || parse_counters(prefix.extras, event);
}

bool RecordParser::parse_counters(uint8_t extras, Event& event) {
  const bool has_index = (extras & KernelPrefix::kHasPebsIndex) != 0;
  if (has_index && !move_to_item(event, sizeof(uint64_t), ExtendedType::kPebsIndex, items_)) return false;
  const size_t counters = extras & KernelPrefix::kCounterCountMask;
  return counters == 0 || move_to_item(event, counters * sizeof(uint64_t), ExtendedType::kPmcCounters, items_);
}

bool RecordParser::parse_full(Bytes record, uint8_t pointer_size, Event& event) {
  if (record.size() < sizeof(FullHeader)) return false;
  const auto header = load<FullHeader>(record.data());
  event.type.provider = header.provider;
  event.type.version = header.version;
  event.type.opcode = header.opcode;
  event.type.level = header.level;
  event.type.pointer_size = pointer_size;
  event.raw_time = header.time;
  event.pid = header.pid;
  event.tid = header.tid;
  event.processor_time = header.processor_time;
  event.payload = record.subspan(sizeof(FullHeader));
  return true;
}

bool RecordParser::parse_instance(Bytes record, uint8_t pointer_size, Event& event) {
  return parse_full(record, pointer_size, event) &&
         move_to_item(event, FullHeader::kInstanceSize, ExtendedType::kInstance, items_);
}

bool RecordParser::parse_event(Bytes record, uint8_t pointer_size, Event& event) {
  if (record.size() < sizeof(EventHeader)) return false;
  const auto header = load<EventHeader>(record.data());
  constexpr uint16_t kLayoutFlags = EventHeader::kHasExtendedItems | EventHeader::kPointer32 | EventHeader::kPointer64;
  event.type = {.provider = header.provider,
                .keyword = header.keyword,
                .id = header.id,
                .version = header.version,
                .task = header.task,
                .flags = static_cast<uint16_t>(header.flags & ~kLayoutFlags),
                .property = header.property,
                .opcode = header.opcode,
                .level = header.level,
                .channel = header.channel,
                .pointer_size = pointer_size,
                .kind = EventKind::kManifest};
  event.raw_time = header.time;
  event.pid = header.pid;
  event.tid = header.tid;
  event.processor_time = header.processor_time;
  event.activity = header.activity;
  event.payload = record.subspan(sizeof(EventHeader));
  if ((header.flags & EventHeader::kHasExtendedItems) == 0) return true;

  ExtendedItemReader items(event.payload);
  while (items.next()) {
  }
  if (items.ended_cleanly()) {
    event.extended = event.payload.first(items.size());
    event.payload = event.payload.subspan(items.size());
  } else {
    ++malformed_items_;
  }
  return true;
}

bool RecordParser::parse_message(Bytes record, Event& event) {
  ByteCursor cursor(record, "A WPP message");
  const auto header = cursor.read<MessageHeader>();
  if (record.size() < message_header_size(header.options)) return false;
  const auto has = [&header](uint16_t option) { return (header.options & option) != 0; };
  event.type.kind = EventKind::kWpp;
  event.type.id = header.number;
  event.type.flags = header.options;
  event.type.pointer_size = pointer_size_;
  if (has(MessageHeader::kPointer32)) event.type.pointer_size = 4;
  if (has(MessageHeader::kPointer64)) event.type.pointer_size = 8;

  if (has(MessageHeader::kSequence)) append_extended_item(items_, ExtendedType::kWppSequence, cursor.take(4));
  if (has(MessageHeader::kComponent)) {
    append_extended_item(items_, ExtendedType::kWppComponent, cursor.take(4));
  } else if (has(MessageHeader::kGuid)) {
    event.type.provider = cursor.read<Guid>();
  }
  if (has(MessageHeader::kTime)) event.raw_time = cursor.i64();
  if (has(MessageHeader::kIds)) {
    event.tid = cursor.u32();
    event.pid = cursor.u32();
  }
  event.extended = items_;
  event.payload = cursor.rest();
  return true;
}

}  // namespace etwlens::etl
