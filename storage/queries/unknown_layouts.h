#pragma once

#include <string>
#include <vector>

#include "storage/trace/event_scan.h"

namespace etwlens::storage {

// Events of one type and length that an analysis could not read.
struct UnknownLayout {
  const TypeInfo* type = nullptr;
  size_t length = 0;
  std::string reason;
  EventId example = 0;
  uint64_t count = 0;  // within the range; 0 if they were only needed for the state at its edges
  EventPosition last_counted;
};

// What an analysis left out rather than guess, for its reply.
class UnknownLayouts {
 public:
  // Further kinds are counted with the last.
  static constexpr size_t kMaxKinds = 64;

  explicit UnknownLayouts(TimeRange range) : range_(range) {}

  // An event that several passes meet is counted once.
  void add(const StoredEvent& event, std::string_view reason);
  const std::vector<UnknownLayout>& all() const { return layouts_; }

 private:
  TimeRange range_;
  std::vector<UnknownLayout> layouts_;
};

}  // namespace etwlens::storage
