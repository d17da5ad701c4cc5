#include "service/capture/ipt/rings.h"

#include <algorithm>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/error.h"
#include "decoder/ipt/input/payload.h"
#include "decoder/ipt/packets/packet_reader.h"
#include "service/capture/ipt/driver_layout.h"

namespace etwlens::capture {
namespace {

constexpr std::string_view kSubject = "The IPT driver's data";

[[noreturn]] void refuse() {
  throw Error(ErrorCode::kUnreadable, "The IPT driver's data is marked invalid, or is not laid out as etwlens expects.",
              "Try again. If it keeps failing, run `etwlens doctor` and report what it writes.");
}

}  // namespace

// The driver does not say whether the ring has wrapped. It starts out zeroed, so a PSB past the offset tells.
ByteBuffer ThreadRing::written() const {
  if (ipt::find_psb(ring, offset) == ring.size()) return {ring.begin(), ring.begin() + offset};
  ByteBuffer trace(ring.size());
  std::ranges::rotate_copy(ring, ring.begin() + offset, trace.begin());
  return trace;
}

std::vector<ThreadRing> parse_rings(Bytes data) {
  ByteCursor whole(data, kSubject);
  const auto header = whole.read<ipt_sys::DataHeader>();
  if (header.version != ipt_sys::kTraceVersion || header.is_valid == 0) refuse();
  std::vector<ThreadRing> rings;
  for (ByteCursor records(whole.take(header.size), kSubject); !records.at_end();) {
    const auto tid = static_cast<uint32_t>(records.u64());
    const auto ring = records.read<ipt_sys::RingHeader>();
    if (ring.offset > ring.size || ring.size > ipt::kMaxFileSize - ipt::kPayloadHeaderSize) refuse();
    rings.push_back({tid, ring.offset, records.take(ring.size)});
  }
  return rings;
}

// A payload counts as wrapped when it is full. With the position at its end, unwrapping then changes nothing.
ByteBuffer ring_payload(const ThreadRing& ring, uint32_t pid, uint64_t option) {
  const ByteBuffer trace = ring.written();
  if (trace.empty()) return {};
  const auto end = static_cast<uint32_t>(trace.size());
  return ipt::Payload{.pid = pid, .tid = ring.tid, .option = option, .position = end, .ring = trace}.serialize();
}

}  // namespace etwlens::capture
