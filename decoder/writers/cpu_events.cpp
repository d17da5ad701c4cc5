#include "decoder/writers/cpu_events.h"

#include <algorithm>
#include <utility>

#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"

namespace etwlens::writers {
namespace {

constexpr uint8_t kFullSwitchOpcode = 36;
constexpr uint8_t kCompactSwitchOpcode = 37;
constexpr uint8_t kCounterSampleOpcode = 47;
constexpr uint8_t kReadyThreadOpcode = 50;
constexpr uint8_t kSamplingStartOpcode = 73;

constexpr uint8_t kSwitchPriority = 8;
constexpr size_t kCompactThreads = 16;
constexpr uint32_t kCompactWaitReasons = 43;

void write_compact_packet(ByteWriter& out, const Switch& change, uint32_t thread, uint32_t delta) {
  const uint32_t code = change.old_state == cpu::ThreadState::kWaiting
                            ? change.wait_reason
                            : kCompactWaitReasons + static_cast<uint32_t>(change.old_state);
  if (change.old_tid == cpu::kIdleTid && delta >> 14 == 0) {
    out.u16(static_cast<uint16_t>(delta << 2));
  } else if (change.old_tid == cpu::kIdleTid) {
    out.u32(1 | delta << 2);
  } else if (delta >> 17 == 0) {
    out.u32(2 | thread << 2 | code << 9 | delta << 15);
  } else {
    out.u32(3 | delta << 2).u32(thread | code << 4 | uint32_t{kSwitchPriority} << 10);
  }
}

}  // namespace

OwnedEvent sampling_start(At at, uint32_t source, uint32_t interval, std::string_view name) {
  return classic_event(at, providers::kPerfInfo, kSamplingStartOpcode, 3,
                       ByteWriter().u32(source).u32(interval).u32(interval).utf16_string(name).take());
}

OwnedEvent counter_sample(At at, uint32_t tid, uint64_t address, uint16_t source) {
  return classic_event(at, providers::kPerfInfo, kCounterSampleOpcode, 2,
                       ByteWriter().pointer(address, at.pointer_size).u32(tid).u16(source).u16(0).take());
}

OwnedEvent context_switch(At at, const Switch& change) {
  ByteWriter out;
  out.u32(change.new_tid).u32(change.old_tid).u8(kSwitchPriority).u8(kSwitchPriority).u8(change.previous_cstate).u8(0);
  out.u8(change.wait_reason).u8(1).write(change.old_state).u8(static_cast<uint8_t>(at.cpu)).u32(0).u32(0);
  return classic_event(at, providers::kThread, kFullSwitchOpcode, 4, out.take());
}

OwnedEvent compact_switches(At at, std::span<const TimedSwitch> switches) {
  const int64_t first_time = switches.empty() ? at.time : switches.front().time;
  std::vector<uint32_t> tids;
  ByteWriter packets;
  int64_t previous = first_time;
  for (const auto& [time, change] : switches) {
    const auto thread = static_cast<uint32_t>(std::ranges::find(tids, change.old_tid) - tids.begin());
    if (thread == tids.size() && change.old_tid != cpu::kIdleTid) tids.push_back(change.old_tid);
    write_compact_packet(packets, change, thread, static_cast<uint32_t>(time - std::exchange(previous, time)));
  }
  tids.resize(kCompactThreads);
  ByteWriter out;
  out.i64(first_time);
  for (const uint32_t tid : tids) out.u32(tid);
  out.fill(kCompactThreads, kSwitchPriority).bytes(packets.view());
  return classic_event(at, providers::kThread, kCompactSwitchOpcode, 2, out.take());
}

OwnedEvent ready_thread(At at, uint32_t tid, bool by_dpc) {
  return classic_event(at, providers::kThread, kReadyThreadOpcode, 2,
                       ByteWriter().u32(tid).u16(0).u8(by_dpc ? 1 : 0).u8(0).take());
}

}  // namespace etwlens::writers
