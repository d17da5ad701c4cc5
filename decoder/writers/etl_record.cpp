#include "decoder/writers/etl_record.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/etl/layout.h"
#include "decoder/events/extended_items.h"
#include "decoder/events/providers.h"

namespace etwlens::writers {
namespace {

using etl::HeaderType;

HeaderType by_width(const Event& event, HeaderType narrow, HeaderType wide) {
  return event.type.pointer_size == 4 ? narrow : wide;
}

uint16_t record_size(size_t before_payload, const Event& event) {
  const size_t size = before_payload + event.payload.size();
  if (size > etl::kMaxRecordSize) {
    throw Error(ErrorCode::kTooLarge, fmt::format("An event of {} bytes does not fit in an .etl record.", size),
                "Split its payload over several events.");
  }
  return static_cast<uint16_t>(size);
}

Bytes item(const Event& event, ExtendedType type) {
  return event.extended.empty() ? Bytes() : find_extended_item(event.extended, type).value_or(Bytes());
}

std::optional<uint8_t> kernel_group(const EventType& type) {
  if (type.provider == providers::kImage && type.opcode == etl::kImageLoadOpcode) return etl::kProcessGroup;
  const auto& groups = providers::kByKernelGroup;
  const auto index = static_cast<size_t>(std::find(groups.begin(), groups.end(), type.provider) - groups.begin());
  if (index < groups.size()) return static_cast<uint8_t>(index);
  // How the reader reports a group that it does not know.
  if (type.provider == Guid{} && type.task >= groups.size()) return static_cast<uint8_t>(type.task);
  return std::nullopt;
}

HeaderKind fitting_kind(const Event& event, bool is_kernel) {
  const bool needs_full = event.type.level != 0 || event.type.version > UINT8_MAX;
  if (!is_kernel || needs_full || !item(event, ExtendedType::kInstance).empty()) return HeaderKind::kFull;
  const bool anonymous = event.pid == kNoId && event.tid == kNoId && event.processor_time == 0;
  return anonymous ? HeaderKind::kPerfInfo : HeaderKind::kSystem;
}

void write_kernel_header(ByteWriter& out, const Event& event, HeaderKind kind, uint8_t group) {
  const Bytes index = item(event, ExtendedType::kPebsIndex);
  const Bytes counters = item(event, ExtendedType::kPmcCounters);
  const size_t count = std::min<size_t>(counters.size() / sizeof(uint64_t), etl::KernelPrefix::kCounterCountMask);
  const auto prefix = [&](size_t header_size, HeaderType narrow, HeaderType wide) {
    return etl::KernelPrefix{
        .version = static_cast<uint8_t>(event.type.version),
        .extras = static_cast<uint8_t>(count | (index.empty() ? 0 : etl::KernelPrefix::kHasPebsIndex)),
        .header_type = by_width(event, narrow, wide),
        .size = record_size(header_size + index.size() + count * sizeof(uint64_t), event),
        .opcode = event.type.opcode,
        .group = group};
  };
  if (kind == HeaderKind::kPerfInfo) {
    out.write(prefix(sizeof(etl::PerfInfoHeader), HeaderType::kPerfInfo32, HeaderType::kPerfInfo64))
        .i64(event.raw_time);
  } else if (kind == HeaderKind::kCompact) {
    out.write(etl::CompactHeader{prefix(sizeof(etl::CompactHeader), HeaderType::kCompact32, HeaderType::kCompact64),
                                 event.tid, event.pid, event.raw_time});
  } else {
    out.write(etl::SystemHeader{{prefix(sizeof(etl::SystemHeader), HeaderType::kSystem32, HeaderType::kSystem64),
                                 event.tid, event.pid, event.raw_time},
                                event.processor_time});
  }
  out.bytes(index).bytes(counters.first(count * sizeof(uint64_t)));
}

void write_full_header(ByteWriter& out, const Event& event) {
  const Bytes instance = item(event, ExtendedType::kInstance);
  out.write(etl::FullHeader{.size = record_size(sizeof(etl::FullHeader) + instance.size(), event),
                            .header_type = instance.empty()
                                               ? by_width(event, HeaderType::kFull32, HeaderType::kFull64)
                                               : by_width(event, HeaderType::kInstance32, HeaderType::kInstance64),
                            .opcode = event.type.opcode,
                            .level = event.type.level,
                            .version = event.type.version,
                            .tid = event.tid,
                            .pid = event.pid,
                            .time = event.raw_time,
                            .provider = event.type.provider,
                            .processor_time = event.processor_time});
  out.bytes(instance);
}

void write_classic_header(ByteWriter& out, const Event& event, HeaderKind kind) {
  const std::optional<uint8_t> group = kernel_group(event.type);
  if (kind == HeaderKind::kFitting) kind = fitting_kind(event, group.has_value());
  if (kind == HeaderKind::kFull) {
    write_full_header(out, event);
  } else if (group) {
    write_kernel_header(out, event, kind, *group);
  } else {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("A kernel header cannot name the provider {}.", event.type.provider.to_string()),
                "Write the event with a full header.");
  }
}

void write_event_header(ByteWriter& out, const Event& event) {
  etl::EventHeader header = event_header_of(event);
  header.size = record_size(sizeof(header) + event.extended.size(), event);
  header.header_type = by_width(event, HeaderType::kEvent32, HeaderType::kEvent64);
  out.write(header).bytes(event.extended);
}

// The type's flags are the options. Without any, the message gets a GUID, a time and ids.
void write_message_header(ByteWriter& out, const Event& event) {
  using etl::MessageHeader;
  const uint16_t width = event.type.pointer_size == 4 ? MessageHeader::kPointer32 : MessageHeader::kPointer64;
  const auto usual = static_cast<uint16_t>(MessageHeader::kGuid | MessageHeader::kTime | MessageHeader::kIds | width);
  const uint16_t options = event.type.flags != 0 ? event.type.flags : usual;
  const auto number = [&event](ExtendedType type) {
    const Bytes data = item(event, type);
    return data.size() == sizeof(uint32_t) ? load<uint32_t>(data.data()) : 0;
  };
  ByteWriter parts;
  if ((options & MessageHeader::kSequence) != 0) parts.u32(number(ExtendedType::kWppSequence));
  if ((options & MessageHeader::kComponent) != 0) {
    parts.u32(number(ExtendedType::kWppComponent));
  } else if ((options & MessageHeader::kGuid) != 0) {
    parts.write(event.type.provider);
  }
  if ((options & MessageHeader::kTime) != 0) parts.i64(event.raw_time);
  if ((options & MessageHeader::kIds) != 0) parts.u32(event.tid).u32(event.pid);
  const uint16_t size = record_size(sizeof(MessageHeader) + parts.size(), event);
  out.write(MessageHeader{.size = size, .number = event.type.id, .options = options}).bytes(parts.view());
}

}  // namespace

etl::EventHeader event_header_of(const Event& event) {
  const EventType& type = event.type;
  const uint16_t has_items = event.extended.empty() ? 0 : etl::EventHeader::kHasExtendedItems;
  return {.flags = static_cast<uint16_t>(type.flags | has_items),
          .property = type.property,
          .tid = event.tid,
          .pid = event.pid,
          .time = event.raw_time,
          .provider = type.provider,
          .id = type.id,
          .version = static_cast<uint8_t>(type.version),
          .channel = type.channel,
          .level = type.level,
          .opcode = type.opcode,
          .task = type.task,
          .keyword = type.keyword,
          .processor_time = event.processor_time,
          .activity = event.activity};
}

void write_record(ByteWriter& out, const Event& event, HeaderKind kind) {
  switch (event.type.kind) {
    case EventKind::kClassic: write_classic_header(out, event, kind); break;
    case EventKind::kManifest: write_event_header(out, event); break;
    case EventKind::kWpp: write_message_header(out, event); break;
  }
  out.bytes(event.payload);
}

}  // namespace etwlens::writers
