#pragma once

#include "decoder/etl/layout.h"
#include "decoder/events/event.h"

namespace etwlens::etl {

// Enough of any record to tell its size.
constexpr size_t kMinRecordSize = 8;

// The size that the record at `head` claims, without padding; 0 if its header is of no known kind.
// `head` holds kMinRecordSize bytes.
size_t record_size(const uint8_t* head);

// Turns the records of one buffer, or of one processor's buffers, into events.
class RecordParser {
 public:
  // `pointer_size` is assumed for a WPP message that states none.
  explicit RecordParser(uint8_t pointer_size) : pointer_size_(pointer_size) {}

  // `record` has the length that record_size() gave. False if that is too short for its header. Leaves the event's CPU
  // and clock alone, and its time too if the record has none. The event borrows from `record` and from the parser.
  bool parse(Bytes record, Event& event);

  // Records whose extended items made no sense. Their bytes were left in the payload.
  uint64_t malformed_items() const { return malformed_items_; }

 private:
  template <typename Header>
  bool parse_kernel(Bytes record, uint8_t pointer_size, Event& event);
  bool parse_counters(uint8_t extras, Event& event);
  static bool parse_full(Bytes record, uint8_t pointer_size, Event& event);
  bool parse_instance(Bytes record, uint8_t pointer_size, Event& event);
  bool parse_event(Bytes record, uint8_t pointer_size, Event& event);
  bool parse_message(Bytes record, Event& event);

  uint8_t pointer_size_;
  ByteBuffer items_;  // made from the parts of older headers
  uint64_t malformed_items_ = 0;
};

}  // namespace etwlens::etl
