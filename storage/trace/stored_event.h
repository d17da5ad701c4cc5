#pragma once

#include <memory>
#include <optional>

#include "storage/trace/frame.h"
#include "storage/trace/stack_joiner.h"
#include "storage/trace/trace_index.h"

namespace etwlens::storage {

class TraceReader;

// One event of a trace. Each fact costs only when it is asked for. It must not outlive its reader.
class StoredEvent {
 public:
  StoredEvent(TraceReader& reader, const ChunkSummary& chunk, size_t row);

  EventId id() const { return chunk_->first_id + static_cast<EventId>(row_); }
  Nanos ts() const { return header().ts; }
  uint16_t cpu() const { return header().cpu; }
  // What counts the record's raw time, and any time stamp in its payload. Event::clock is not kept.
  const Clock& clock() const { return chunk_->clock; }
  TypeId type_id() const { return chunk_->types[header().type].type; }
  const TypeInfo& type() const;

  // Whom it is about: kNoId and null where that is not known.
  uint32_t pid() const;
  uint32_t tid() const { return subject().tid; }
  const Process* process() const;

  // The whole record. Its bytes last as long as this object stays on this event.
  Event record() const;
  events::DecodedEvent decode() const;

  std::optional<StackId> stack_id() const;
  // With names, which may start downloads and wait a moment for them.
  std::optional<Stack> stack() const;
  // Only the addresses, innermost first. Empty if it has no stack.
  std::vector<uint64_t> stack_addresses() const;

  // To another event of the same chunk.
  void move_to(size_t row) { row_ = row; }
  size_t row() const { return row_; }
  const ChunkSummary& chunk() const { return *chunk_; }
  const ChunkHeaders& chunk_headers() const { return *headers_; }

 private:
  const ChunkHeaders::Row& header() const { return headers_->rows[row_]; }
  Subject subject() const { return chunk_->subjects[header().subject].subject; }
  std::optional<JoinedStack> join_stack() const;

  TraceReader* reader_;
  const ChunkSummary* chunk_;
  std::shared_ptr<const ChunkHeaders> headers_;
  mutable std::shared_ptr<const ChunkBody> body_;
  size_t row_;
};

}  // namespace etwlens::storage
