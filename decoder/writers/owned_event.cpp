#include "decoder/writers/owned_event.h"

#include <utility>

namespace etwlens::writers {

OwnedEvent::OwnedEvent(const Event& event)
    : Event(event),
      extended_(std::make_shared<ByteBuffer>(extended.begin(), extended.end())),
      payload_(std::make_shared<ByteBuffer>(payload.begin(), payload.end())) {
  extended = *extended_;
  payload = *payload_;
}

OwnedEvent::OwnedEvent(At at, const EventType& event_type, ByteBuffer bytes)
    : Event{.type = event_type, .raw_time = at.time, .cpu = at.cpu},
      payload_(std::make_shared<ByteBuffer>(std::move(bytes))) {
  type.pointer_size = at.pointer_size;
  payload = *payload_;
}

OwnedEvent OwnedEvent::written_by(uint32_t process, uint32_t thread) const {
  OwnedEvent copy = *this;
  copy.pid = process;
  copy.tid = thread;
  return copy;
}

OwnedEvent OwnedEvent::with_item(ExtendedType item, Bytes data) const {
  const auto chain = std::make_shared<ByteBuffer>(extended.begin(), extended.end());
  append_extended_item(*chain, item, data);
  OwnedEvent copy = *this;
  copy.extended_ = chain;
  copy.extended = *chain;
  return copy;
}

OwnedEvent classic_event(At at, const Guid& provider, uint8_t opcode, uint16_t version, ByteBuffer payload) {
  return {at, {.provider = provider, .version = version, .opcode = opcode}, std::move(payload)};
}

OwnedEvent manifest_event(At at, const Guid& provider, uint16_t id, uint8_t version, ByteBuffer payload) {
  return {at, {.provider = provider, .id = id, .version = version, .kind = EventKind::kManifest}, std::move(payload)};
}

}  // namespace etwlens::writers
