#pragma once

#include <vector>

#include "decoder/etl/buffer_index.h"
#include "decoder/etl/record.h"
#include "decoder/etl/xpress.h"

namespace etwlens::etl {

// Reads one processor's buffers of one file, whose records are in time order. However large the buffers are, it holds
// only a window of about one largest record.
class Lane {
 public:
  Lane(const ByteSource& file, const LogfileHeader& header, uint16_t clock, std::vector<BufferPlace> buffers);

  // Moves to the next event. False at the end.
  bool advance();
  const Event& event() const { return event_; }

  uint64_t bytes_done() const { return bytes_done_; }
  // Buffers that were given up at a bad record.
  uint64_t damaged_buffers() const { return damaged_buffers_; }
  uint64_t malformed_items() const { return parser_.malformed_items(); }

 private:
  bool open_next_buffer();
  bool read_record();
  // Whether the window holds `count` bytes at position_, after reading on if it did not.
  bool has(size_t count) { return position_ + count <= filled_ || read_on(count); }
  bool read_on(size_t count);

  const ByteSource* file_;
  std::vector<BufferPlace> buffers_;
  size_t next_buffer_ = 0;

  // The current buffer.
  bool compressed_ = false;
  bool cut_off_ = false;
  uint64_t offset_ = 0;  // in the file, of the first byte not yet in the window
  size_t unread_ = 0;    // bytes of records not yet in the window
  XpressStream xpress_;

  ByteBuffer window_;
  size_t position_ = 0;  // padding may take it past filled_
  size_t filled_ = 0;

  RecordParser parser_;
  Event event_;
  uint64_t bytes_done_ = 0;
  uint64_t damaged_buffers_ = 0;
};

}  // namespace etwlens::etl
