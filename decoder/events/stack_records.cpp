#include "decoder/events/stack_records.h"

#include "decoder/base/byte_cursor.h"
#include "decoder/events/extended_items.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

enum StackWalkOpcode : uint8_t {
  kStack = 32,
  kKeyEvicted = 35,
  kKeyRundown = 36,
  kKernelKey = 37,
  kUserKey = 38,
};

constexpr std::string_view kRecord = "A stack record";
constexpr size_t kEventReferenceSize = 16;  // i64 raw time, u32 process, u32 thread
constexpr size_t kMatchIdSize = 8;

std::optional<StackRecord> read_stack_walk(const Event& event) {
  const uint8_t opcode = event.type.opcode;
  StackRecord record{.pointer_size = event.type.pointer_size};
  ByteCursor cursor(event.payload, kRecord);
  if (opcode == kKeyEvicted || opcode == kKeyRundown) {
    record.kind = StackRecord::Kind::kKeyDefinition;
  } else if (opcode == kStack || opcode == kKernelKey || opcode == kUserKey) {
    if (cursor.remaining() < kEventReferenceSize) return std::nullopt;
    record.kind = opcode == kStack ? StackRecord::Kind::kFrames : StackRecord::Kind::kKeyUse;
    record.event_raw_time = cursor.i64();
    cursor.skip(sizeof(uint32_t));
    record.tid = cursor.u32();
  } else {
    return std::nullopt;
  }
  if (cursor.remaining() < record.pointer_size) return std::nullopt;
  if (record.kind != StackRecord::Kind::kFrames) record.key = cursor.pointer(record.pointer_size);
  record.frames = cursor.rest();
  record.is_kernel = opcode == kKernelKey || (opcode == kStack && record.frames[record.pointer_size - 1] >= 0x80);
  return record;
}

std::optional<StackRecord> read_own_stack(const Event& event) {
  ExtendedItemReader items(event.extended);
  while (const std::optional<ExtendedItem> item = items.next()) {
    const bool is_narrow = item->type == ExtendedType::kStack32 || item->type == ExtendedType::kStackKey32;
    const bool is_key = item->type == ExtendedType::kStackKey32 || item->type == ExtendedType::kStackKey64;
    const size_t pointer_size = is_narrow ? 4 : 8;
    if (!is_narrow && !is_key && item->type != ExtendedType::kStack64) continue;
    if (item->data.size() < kMatchIdSize + pointer_size) continue;
    StackRecord record{
        .is_own = true, .event_raw_time = event.raw_time, .tid = event.tid, .pointer_size = pointer_size};
    ByteCursor cursor(item->data.subspan(kMatchIdSize), kRecord);
    if (is_key) {
      record.kind = StackRecord::Kind::kKeyUse;
      record.key = cursor.pointer(pointer_size);
    } else {
      record.frames = cursor.rest();
    }
    return record;
  }
  return std::nullopt;
}

}  // namespace

std::vector<uint64_t> StackRecord::addresses() const {
  ByteCursor cursor(frames, kRecord);
  std::vector<uint64_t> addresses(frames.size() / pointer_size);
  for (uint64_t& address : addresses) address = cursor.pointer(pointer_size);
  return addresses;
}

std::optional<StackRecord> read_stack_record(const Event& event) {
  if (event.type.provider == providers::kStackWalk) return read_stack_walk(event);
  return event.extended.empty() ? std::nullopt : read_own_stack(event);
}

}  // namespace etwlens::events
