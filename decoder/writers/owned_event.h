#pragma once

#include <memory>

#include "decoder/events/event.h"
#include "decoder/events/extended_items.h"

namespace etwlens::writers {

// When, where and with what pointers a built event is written. `{500}` is raw time 500 on processor 0.
struct At {
  int64_t time = 0;
  uint16_t cpu = 0;
  uint8_t pointer_size = 8;
};

// An Event that keeps its bytes alive. Copies share them.
class OwnedEvent : public Event {
 public:
  OwnedEvent() = default;
  explicit OwnedEvent(const Event& event);
  // The pointer size is taken from `at`.
  OwnedEvent(At at, const EventType& event_type, ByteBuffer bytes);

  // Copies with one thing changed.
  OwnedEvent written_by(uint32_t process, uint32_t thread) const;
  OwnedEvent with_item(ExtendedType item, Bytes data) const;

 private:
  std::shared_ptr<const ByteBuffer> extended_;
  std::shared_ptr<const ByteBuffer> payload_;
};

OwnedEvent classic_event(At at, const Guid& provider, uint8_t opcode, uint16_t version, ByteBuffer payload);
OwnedEvent manifest_event(At at, const Guid& provider, uint16_t id, uint8_t version, ByteBuffer payload);

}  // namespace etwlens::writers
