#pragma once

#include <optional>

#include "decoder/base/bytes.h"
#include "decoder/events/event.h"

// The payload of a ProcessorTrace event.
namespace etwlens::ipt {

constexpr size_t kPayloadHeaderSize = 32;
// The largest ring that Windows' driver offers, with a header.
constexpr size_t kMaxFileSize = (size_t{128} << 20) + kPayloadHeaderSize;

EventType processor_trace_type();
bool is_processor_trace(const EventType& type);

struct Payload {
  int64_t trigger_raw_time = 0;
  uint32_t pid = kNoId;  // both are kNoId for a bare trace, which came without a header
  uint32_t tid = kNoId;
  uint64_t option = 0;
  uint32_t position = 0;  // where the processor would have written next
  Bytes ring;

  // Nothing if the header contradicts itself or the length. The result borrows `bytes`.
  static std::optional<Payload> parse(Bytes bytes);
  ByteBuffer serialize() const;

  bool is_bare() const { return pid == kNoId && tid == kNoId; }
  // The size that `option` asks for.
  uint64_t ring_capacity() const;
  bool wrapped() const { return !is_bare() && ring.size() >= ring_capacity(); }
  // Oldest byte first. Packets may straddle the ring's end, so this comes before any search for one.
  ByteBuffer unwrap() const;
};

// The length of the whole payload, if `bytes` start with what looks like the header of one.
std::optional<uint64_t> stated_payload_size(Bytes bytes);

// The payload for a file that holds a bare trace or a whole payload, as bytes or as pasted hex. Nothing if the file
// is not Intel PT. Throws Error if it is too large, or is hex with a mistake in it.
std::optional<ByteBuffer> payload_from_file(Bytes file);

}  // namespace etwlens::ipt
