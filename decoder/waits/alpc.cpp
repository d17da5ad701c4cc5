#include "decoder/waits/alpc.h"

#include "decoder/events/providers.h"

namespace etwlens::waits {

bool is_alpc_step(const EventType& type) {
  const AlpcStep step{type.opcode};
  return type.provider == providers::kAlpc && step >= AlpcStep::kSend && step <= AlpcStep::kUnwait;
}

// A thread that sends or listens is no longer waiting, even if the event that says so was lost.
bool AlpcReplay::add(const Event& event, const AlpcAct& act) {
  if (event.payload.size() < sizeof(uint32_t)) {
    end(act.tid);
    return false;
  }
  const auto message = load<uint32_t>(event.payload.data());
  switch (AlpcStep{event.type.opcode}) {
    case AlpcStep::kSend: begin(message, act); break;
    case AlpcStep::kWaitForReply: {
      const auto own = sent_.find(act.tid);
      const bool follows_send = own != sent_.end() && own->second.call.message == message && !own->second.is_waiting;
      Sent& sent = follows_send ? own->second : begin(message, act);
      sent.call.waiter = act;
      sent.is_waiting = true;
      break;
    }
    case AlpcStep::kReceive: receive(message, act); break;
    case AlpcStep::kWaitForMessage: last_listen_[act.tid] = act.ts; [[fallthrough]];
    default: end(act.tid);
  }
  return true;
}

std::vector<AlpcCall> AlpcReplay::open_calls() const {
  std::vector<AlpcCall> calls;
  for (const auto& [tid, sent] : sent_) {
    if (!sent.is_waiting) continue;
    AlpcCall& call = calls.emplace_back(sent.call);
    if (!call.receiver) continue;
    const auto listened = last_listen_.find(call.receiver->tid);
    call.was_passed_on = listened != last_listen_.end() && listened->second > call.receiver->ts;
  }
  return calls;
}

// A reply is sent under its request's id, and an id is used again only when it is free. Either ends the earlier call.
AlpcReplay::Sent& AlpcReplay::begin(uint32_t message, const AlpcAct& act) {
  end(act.tid);
  if (const auto earlier = senders_.find(message); earlier != senders_.end()) end(earlier->second);
  senders_[message] = act.tid;
  return sent_[act.tid] = {{message, act}};
}

// To receive one's own message is to get the reply.
void AlpcReplay::receive(uint32_t message, const AlpcAct& act) {
  const auto sender = senders_.find(message);
  if (sender == senders_.end()) return;
  if (sender->second == act.tid) {
    end(act.tid);
  } else {
    sent_.at(sender->second).call.receiver = act;
  }
}

void AlpcReplay::end(uint32_t tid) {
  if (const auto ended = sent_.extract(tid)) senders_.erase(ended.mapped().call.message);
}

}  // namespace etwlens::waits
