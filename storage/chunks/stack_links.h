#pragma once

#include <span>
#include <vector>

#include "decoder/base/bytes.h"
#include "decoder/base/time.h"
#include "storage/ids.h"

namespace etwlens::storage {

// Says that one part of a stack belongs to an event. It is stored beside the chunk that brought the stack, which may
// be sealed long before or after the event's own.
struct StackLink {
  Nanos event_ts = 0;
  Nanos written_ts = 0;  // orders the parts of one stack, and tells which definition of a key applies
  uint64_t part = 0;     // a row of stack_parts, or a stack key
  EventId carrier = 0;   // set if the event itself carried the stack
  uint32_t tid = 0;
  uint16_t cpu = 0;
  bool is_key = false;
  bool is_kernel = false;  // such a part comes first among those of one instant
};

// `links` are sorted by event_ts.
ByteBuffer encode_stack_links(std::span<const StackLink> links);
std::vector<StackLink> decode_stack_links(Bytes blob);

ByteBuffer encode_frames(std::span<const uint64_t> frames);
void decode_frames(Bytes blob, std::vector<uint64_t>& append_to);

}  // namespace etwlens::storage
