#pragma once

#include <cstdint>
#include <optional>

#include "decoder/events/event.h"

namespace etwlens::events {

// Whom an event is about. An id that is not known is kNoId.
struct Subject {
  uint32_t pid = kNoId;
  uint32_t tid = kNoId;

  friend bool operator==(const Subject&, const Subject&) = default;
};

// Built once for an event type; it then reads ids at fixed places in the payload. Those win over the header's, which
// fill the other half only if they name the same process or thread.
class SubjectLocator {
 public:
  explicit SubjectLocator(const EventType& type);

  Subject subject_of(const Event& event) const {
    const std::optional<uint32_t> pid = id_at(event.payload, pid_offset_);
    const std::optional<uint32_t> tid = id_at(event.payload, tid_offset_);
    if (pid && tid) return {*pid, *tid};
    if (pid) return {*pid, *pid == event.pid ? event.tid : kNoId};
    if (tid) return {*tid == event.tid ? event.pid : kNoId, *tid};
    return {event.pid, event.tid};
  }

 private:
  static std::optional<uint32_t> id_at(Bytes payload, std::optional<size_t> offset) {
    if (!offset || payload.size() < *offset + sizeof(uint32_t)) return {};
    return load<uint32_t>(payload.data() + *offset);
  }

  std::optional<size_t> pid_offset_;
  std::optional<size_t> tid_offset_;
};

}  // namespace etwlens::events
