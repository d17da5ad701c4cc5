#pragma once

#include <string>
#include <string_view>

#include "storage/trace/stored_event.h"

namespace etwlens::storage {

// Finds a text, in any ASCII case, in an event's name, process, message or field values.
class EventSearch {
 public:
  explicit EventSearch(std::string_view text);

  bool matches(const StoredEvent& event) const;

 private:
  bool occurs_in(std::string_view text) const;

  std::string lowered_;
};

}  // namespace etwlens::storage
