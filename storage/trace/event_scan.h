#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "storage/trace/event_filter.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

enum class Order : uint8_t { kAscending, kDescending };

// Events are ordered by time, then by id.
struct EventPosition {
  Nanos ts = 0;
  EventId id = 0;

  friend auto operator<=>(const EventPosition&, const EventPosition&) = default;
};

// The rows of a chunk whose time lies in the range, as [first, last).
std::pair<size_t, size_t> rows_in(const ChunkHeaders& headers, TimeRange range);

// The events that match a filter, in order. Chunks overlap in time, so it merges them, opening each only when due.
class EventScan {
 public:
  // `after` resumes an earlier scan of the same order.
  EventScan(TraceReader& reader, EventFilter filter, Order order = Order::kAscending,
            std::optional<EventPosition> after = std::nullopt);

  // Null at the end. The event lasts until the next call; copy it to keep it.
  const StoredEvent* next();

 private:
  // A chunk being read: its current event, and the rows that are left.
  struct Run {
    StoredEvent event;
    size_t first = 0;
    size_t last = 0;
    EventPosition position;
  };

  bool advance(Run& run) const;
  void open_due_chunks();
  bool precedes(const EventPosition& left, const EventPosition& right) const {
    return ascending_ ? left < right : right < left;
  }
  auto heap_order() const {
    return [this](const auto& left, const auto& right) { return precedes(right->position, left->position); };
  }

  TraceReader& reader_;
  bool ascending_;
  std::optional<EventPosition> after_;
  EventMatcher matcher_;
  std::span<const ChunkSummary* const> unopened_;
  std::vector<std::unique_ptr<Run>> runs_;  // a heap, with the next event on top
  uint64_t calls_ = 0;
};

}  // namespace etwlens::storage
