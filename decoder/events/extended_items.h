#pragma once

#include <optional>
#include <vector>

#include "decoder/base/bytes.h"

namespace etwlens {

// EVENT_HEADER_EXT_TYPE_*.
enum class ExtendedType : uint16_t {
  kRelatedActivity = 1,
  kSid = 2,
  kTerminalSession = 3,
  kInstance = 4,
  kStack32 = 5,
  kStack64 = 6,
  kPebsIndex = 7,
  kPmcCounters = 8,
  kPsmKey = 9,
  kEventKey = 10,
  kTraceLoggingSchema = 11,
  kProviderTraits = 12,
  kProcessStartKey = 13,
  kControlGuid = 14,
  kCounterDelta = 15,
  kContainerId = 16,
  kStackKey32 = 17,
  kStackKey64 = 18,
  // Ours, for the parts of a WPP header that have no other place. Each is a u32.
  kWppSequence = 0x8001,
  kWppComponent = 0x8002,
};

struct ExtendedItem {
  ExtendedType type{};
  Bytes data;
};

// Walks a chain of items, and ends early at a malformed one.
class ExtendedItemReader {
 public:
  // The chain may be followed by other bytes.
  explicit ExtendedItemReader(Bytes chain) : chain_(chain) {}

  std::optional<ExtendedItem> next();

  // After next() gave nothing: whether the last item said that it is the last, and the bytes that the chain takes.
  bool ended_cleanly() const { return ended_; }
  size_t size() const { return offset_; }

 private:
  Bytes chain_;
  size_t offset_ = 0;
  bool ended_ = false;
};

std::optional<Bytes> find_extended_item(Bytes chain, ExtendedType type);

// `data` is at most 65,520 bytes.
void append_extended_item(ByteBuffer& chain, ExtendedType type, Bytes data);

}  // namespace etwlens
