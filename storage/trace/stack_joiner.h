#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "storage/chunks/stack_links.h"
#include "storage/lru_cache.h"
#include "storage/trace/trace_index.h"

namespace etwlens::storage {

// An event's stack as its stored parts, innermost first.
struct JoinedStack {
  uint32_t tid = kNoId;  // whose stack it is
  std::vector<uint64_t> parts;
  bool complete = true;  // false if a part came as a key whose frames the trace lacks

  StackId id() const;
};

// Finds the stack records that belong to an event: those with its time and thread.
class StackJoiner {
 public:
  struct Owner {
    EventId id = 0;
    Nanos ts = 0;
    uint16_t cpu = 0;
    uint32_t writer_tid = kNoId;
    uint32_t subject_tid = kNoId;
  };

  StackJoiner(sqlite::Database& database, const TraceIndex& index);

  std::optional<JoinedStack> join(const Owner& owner);
  std::vector<uint64_t> addresses(const JoinedStack& stack);
  // For many stacks at once: gives each part as decode_frames() takes it. `parts` rise, without repeats.
  void read_parts(std::span<const uint64_t> parts, const std::function<void(Bytes encoded)>& take);

 private:
  // What a key means to the uses written in this range.
  struct KeyMeaning {
    TimeRange uses;
    std::optional<uint64_t> part;
  };

  void find_links_at(Nanos ts);
  std::shared_ptr<const std::vector<StackLink>> load_links(EventId chunk);
  std::optional<uint64_t> part_of(const StackLink& link);

  const TraceIndex& index_;
  sqlite::Statement select_links_;
  sqlite::Statement select_key_;
  sqlite::Statement select_frames_;
  LruCache<EventId, const std::vector<StackLink>> links_{64};  // up to 160 KB each
  std::unordered_map<uint64_t, KeyMeaning> keys_;
  std::vector<StackLink> found_;  // a member only to keep its memory
};

}  // namespace etwlens::storage
