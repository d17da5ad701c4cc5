#include "decoder/ipt/input/payload.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/events/providers.h"
#include "decoder/ipt/input/pasted_hex.h"
#include "decoder/ipt/packets/packet_reader.h"

namespace etwlens::ipt {
namespace {

constexpr uint8_t kOpcode = 32;
constexpr uint16_t kVersion = 2;
constexpr size_t kTraceSizeOffset = 24;
constexpr uint64_t kSmallestRing = 4096;
constexpr unsigned kBufferSizeShift = 16;
constexpr unsigned kReservedOptionShift = 28;

bool has_psb(Bytes trace) {
  return find_psb(trace, 0) < trace.size();
}

// All but the ring, which follows the header.
Payload read_header(Bytes bytes) {
  ByteCursor cursor(bytes, "The ProcessorTrace event");
  Payload payload{.trigger_raw_time = cursor.i64(), .pid = cursor.u32(), .tid = cursor.u32(), .option = cursor.u64()};
  cursor.skip(sizeof(uint32_t));
  payload.position = cursor.u32();
  return payload;
}

bool has_payload_length(Bytes bytes) {
  return bytes.size() >= kPayloadHeaderSize &&
         load<uint32_t>(&bytes[kTraceSizeOffset]) == bytes.size() - kPayloadHeaderSize;
}

std::optional<ByteBuffer> payload_from_bytes(Bytes bytes) {
  if (const std::optional<Payload> payload = Payload::parse(bytes)) {
    // A short trace need not hold a PSB. Then only the header can vouch for it.
    if (stated_payload_size(bytes) || has_psb(payload->unwrap())) return ByteBuffer(bytes.begin(), bytes.end());
  }
  if (!has_psb(bytes)) return std::nullopt;
  if (has_payload_length(bytes) && has_psb(bytes.subspan(kPayloadHeaderSize))) {
    throw Error(ErrorCode::kUnreadable, "The ProcessorTrace header gives a position beyond the end of its trace.",
                "Copy the event's data again, or leave out its first 32 bytes.");
  }
  return Payload{.position = static_cast<uint32_t>(bytes.size()), .ring = bytes}.serialize();
}

}  // namespace

EventType processor_trace_type() {
  return {.provider = providers::kProcessorTrace, .version = kVersion, .opcode = kOpcode};
}

bool is_processor_trace(const EventType& type) {
  return type.provider == providers::kProcessorTrace && type.opcode == kOpcode;
}

std::optional<Payload> Payload::parse(Bytes bytes) {
  if (!has_payload_length(bytes)) return std::nullopt;
  Payload payload = read_header(bytes);
  payload.ring = bytes.subspan(kPayloadHeaderSize);
  if (payload.position > payload.ring.size()) return std::nullopt;
  return payload;
}

ByteBuffer Payload::serialize() const {
  ByteWriter out;
  out.i64(trigger_raw_time).u32(pid).u32(tid).u64(option).u32(static_cast<uint32_t>(ring.size())).u32(position);
  return out.bytes(ring).take();
}

uint64_t Payload::ring_capacity() const {
  return kSmallestRing << ((option >> kBufferSizeShift) & 0xF);
}

ByteBuffer Payload::unwrap() const {
  ByteBuffer trace(ring.size());
  std::ranges::rotate_copy(ring, ring.begin() + (wrapped() ? position : 0), trace.begin());
  return trace;
}

std::optional<uint64_t> stated_payload_size(Bytes bytes) {
  if (bytes.size() < kPayloadHeaderSize) return std::nullopt;
  const Payload header = read_header(bytes);
  const auto size = load<uint32_t>(&bytes[kTraceSizeOffset]);
  const bool has_option = header.option != 0 && header.option >> kReservedOptionShift == 0;
  const bool fits_ring = size == header.ring_capacity() ? header.position <= size
                                                        : size < header.ring_capacity() && header.position == size;
  return has_option && size > 0 && fits_ring ? std::optional(kPayloadHeaderSize + uint64_t{size}) : std::nullopt;
}

std::optional<ByteBuffer> payload_from_file(Bytes file) {
  if (file.size() > kMaxFileSize) {
    throw Error(ErrorCode::kTooLarge, fmt::format("An Intel PT file may hold at most {} MB.", kMaxFileSize >> 20),
                "Split the trace at a PSB packet, and use the parts one by one.");
  }
  if (std::optional<ByteBuffer> payload = payload_from_bytes(file)) return payload;
  const std::optional<ByteBuffer> pasted = parse_pasted_hex(decode_text_file(file));
  return pasted ? payload_from_bytes(*pasted) : std::nullopt;
}

}  // namespace etwlens::ipt
