#include "decoder/cpu/sample.h"

#include "decoder/base/byte_cursor.h"
#include "decoder/events/kernel_names.h"

namespace etwlens::cpu {
namespace {

constexpr events::HookId kIntervalSetHook = 0x0F48;
constexpr events::HookId kSamplingEndHook = 0x0F4A;  // the start of sampling lies between the two

constexpr size_t kSampleSizeAfterAddress = 8;
constexpr size_t kIntervalSize = 12;
constexpr uint8_t kSampleInDpc = 1;
constexpr uint8_t kSampleInIsr = 2;

}  // namespace

bool is_timer_sample(const EventType& type) {
  return events::hook_of(type) == events::hooks::kSample;
}

bool is_counter_sample(const EventType& type) {
  return events::hook_of(type) == events::hooks::kPmcSample;
}

bool is_sample_interval(const EventType& type) {
  const events::HookId hook = events::hook_of(type).value_or(0);
  return hook >= kIntervalSetHook && hook <= kSamplingEndHook;
}

std::optional<Sample> read_sample(const Event& event) {
  if (event.payload.size() < event.type.pointer_size + kSampleSizeAfterAddress) return std::nullopt;
  ByteCursor cursor(event.payload, "A sample");
  const uint64_t address = cursor.pointer(event.type.pointer_size);
  cursor.skip(sizeof(uint32_t));  // the thread, which is the event's subject
  const uint16_t count_or_source = cursor.u16();
  if (event.type.opcode == static_cast<uint8_t>(events::hooks::kPmcSample)) return Sample{address, count_or_source};
  const uint8_t flags = cursor.u8();
  return Sample{address, kTimerSource, (flags & kSampleInDpc) != 0, (flags & kSampleInIsr) != 0};
}

std::optional<SampleInterval> read_sample_interval(const Event& event) {
  if (event.payload.size() < kIntervalSize) return std::nullopt;
  ByteCursor cursor(event.payload, "A sampling interval");
  SampleInterval setting{.source = cursor.u32(), .interval = cursor.u32()};
  cursor.seek(kIntervalSize);
  setting.name = cursor.utf16_string();
  return setting;
}

}  // namespace etwlens::cpu
