#include "storage/chunks/stack_links.h"

#include <utility>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "storage/chunks/compression.h"
#include "storage/chunks/damage.h"

namespace etwlens::storage {

ByteBuffer encode_stack_links(std::span<const StackLink> links) {
  ByteWriter out;
  out.varint(links.size());
  Nanos previous = 0;
  for (const auto& link : links) out.signed_varint(link.event_ts - std::exchange(previous, link.event_ts));
  for (const auto& link : links) out.signed_varint(link.written_ts - link.event_ts);
  for (const auto& link : links) out.varint(link.part);
  for (const auto& link : links) out.varint(static_cast<uint64_t>(link.carrier));
  for (const auto& link : links) out.varint(link.tid);
  for (const auto& link : links) out.varint(link.cpu * 4U + (link.is_kernel ? 2 : 0) + (link.is_key ? 1 : 0));
  return compress(out.view());
}

std::vector<StackLink> decode_stack_links(Bytes blob) {
  const ByteBuffer plain = decompress(blob);
  ByteCursor cursor(plain, "A stored list of stacks");
  const uint64_t count = cursor.varint();
  if (count > plain.size()) throw_damaged_trace();
  std::vector<StackLink> links(count);
  const auto read_after = [&cursor](Nanos base) {
    return static_cast<Nanos>(static_cast<uint64_t>(base) + static_cast<uint64_t>(cursor.signed_varint()));
  };
  Nanos previous = 0;
  for (auto& link : links) link.event_ts = previous = read_after(previous);
  for (auto& link : links) link.written_ts = read_after(link.event_ts);
  for (auto& link : links) link.part = cursor.varint();
  for (auto& link : links) link.carrier = static_cast<EventId>(cursor.varint());
  for (auto& link : links) link.tid = static_cast<uint32_t>(cursor.varint());
  for (auto& link : links) {
    const uint64_t tagged = cursor.varint();
    link.cpu = static_cast<uint16_t>(tagged >> 2);
    link.is_kernel = (tagged & 2) != 0;
    link.is_key = (tagged & 1) != 0;
  }
  return links;
}

ByteBuffer encode_frames(std::span<const uint64_t> frames) {
  constexpr size_t kMostBytesPerFrame = 10;
  ByteWriter out;
  out.fill(frames.size() * kMostBytesPerFrame).clear();  // one allocation, where growing takes seven
  uint64_t previous = 0;
  for (const uint64_t frame : frames) out.signed_varint(static_cast<int64_t>(frame - std::exchange(previous, frame)));
  return out.take();
}

void decode_frames(Bytes blob, std::vector<uint64_t>& append_to) {
  ByteCursor cursor(blob, "A stored stack");
  for (uint64_t frame = 0; !cursor.at_end();)
    append_to.push_back(frame += static_cast<uint64_t>(cursor.signed_varint()));
}

}  // namespace etwlens::storage
