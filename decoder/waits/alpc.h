#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "decoder/base/time.h"
#include "decoder/events/event.h"

namespace etwlens::waits {

// The values are the opcodes.
enum class AlpcStep : uint8_t { kSend = 33, kReceive, kWaitForReply, kWaitForMessage, kUnwait };

bool is_alpc_step(const EventType& type);

// Something that a thread did, and when.
struct AlpcAct {
  uint32_t tid = 0;
  uint32_t pid = 0;
  Nanos ts = 0;
};

// A thread that waits for a reply.
struct AlpcCall {
  uint32_t message = 0;
  AlpcAct waiter;
  std::optional<AlpcAct> receiver;
  bool was_passed_on = false;  // the receiver has gone back to waiting for messages
};

// Follows the kernel's ALPC events, in order of time. Its memory grows with the number of threads alone.
class AlpcReplay {
 public:
  // Returns false if the payload is cut short.
  bool add(const Event& event, const AlpcAct& act);
  std::vector<AlpcCall> open_calls() const;

 private:
  // The last message that a thread sent. It may be received before the thread logs that it waits.
  struct Sent {
    AlpcCall call;
    bool is_waiting = false;
  };

  Sent& begin(uint32_t message, const AlpcAct& act);
  void receive(uint32_t message, const AlpcAct& act);
  void end(uint32_t tid);

  std::unordered_map<uint32_t, Sent> sent_;          // by thread
  std::unordered_map<uint32_t, uint32_t> senders_;   // by message
  std::unordered_map<uint32_t, Nanos> last_listen_;  // by thread
};

}  // namespace etwlens::waits
