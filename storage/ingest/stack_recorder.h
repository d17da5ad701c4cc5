#pragma once

#include <unordered_map>
#include <vector>

#include "decoder/events/stack_records.h"
#include "storage/chunks/stack_links.h"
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
  uint64_t part_bytes() const { return part_bytes_; }
  // For when parts were deleted from the file.
  void forget_recent_parts();

 private:
  uint64_t part_for(const events::StackRecord& record);
  std::optional<uint64_t> find_forgotten_part(uint64_t hash, Bytes frames);

  sqlite::Database& database_;
  sqlite::Statement insert_part_;
  sqlite::Statement insert_key_;
  sqlite::Statement insert_links_;
  std::vector<StackLink> links_;
  std::unordered_map<std::string, uint64_t> recent_parts_;
  size_t recent_bytes_ = 0;
  uint64_t part_bytes_ = 0;
  std::optional<sqlite::Statement> find_part_;  // set once the file has parts that recent_parts_ lacks
};

}  // namespace etwlens::storage
