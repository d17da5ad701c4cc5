#pragma once

#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"
#include "decoder/waits/alpc.h"
#include "decoder/writers/kernel_events.h"

namespace etwlens::writers {

inline OwnedEvent alpc(waits::AlpcStep step, At at, const Thread& by, uint32_t message = 0) {
  return classic_event(at, providers::kAlpc, static_cast<uint8_t>(step), 2, ByteWriter().u32(message).take())
      .written_by(by.pid, by.tid);
}

// A request that has been received and not yet answered.
inline std::vector<OwnedEvent> alpc_call(int64_t time, const Thread& client, const Thread& server, uint32_t message) {
  return {alpc(waits::AlpcStep::kSend, {time}, client, message),
          alpc(waits::AlpcStep::kWaitForReply, {time + 1}, client, message),
          alpc(waits::AlpcStep::kReceive, {time + 2}, server, message)};
}

}  // namespace etwlens::writers
