#pragma once

#include <vector>

#include "decoder/events/stack_records.h"
#include "storage/chunks/stack_links.h"
#include "storage/ingest/stack_index.h"
#include "storage/sqlite/database.h"

namespace etwlens::storage {

// Stores each distinct run of frames once, and what each stack record says about its event. Nothing is joined here:
// a stack may come 14 s after its event, and a key's frames at the very end.
class StackRecorder {
 public:
  explicit StackRecorder(sqlite::Database& database);

  void record(const Event& event, EventId id, const Clock& clock);
  // Writes the links recorded since the last call, and gives their size.
  uint64_t seal(EventId chunk);

  // The size of all the parts and key definitions that it has stored.
  uint64_t stored_bytes() const { return stored_bytes_; }
  // For when parts were deleted from the file.
  void reload_parts();

 private:
  uint64_t part_for(const events::StackRecord& record);

  sqlite::Database& database_;
  sqlite::Statement insert_part_;
  sqlite::Statement insert_key_;
  sqlite::Statement insert_links_;
  std::vector<StackLink> links_;
  StackFingerprintKey key_{};
  StackIndex index_;
  uint64_t stored_bytes_ = 0;
};

}  // namespace etwlens::storage
