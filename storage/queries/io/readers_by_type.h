#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "storage/trace/stored_event.h"
#include "storage/trace/trace_index.h"

namespace etwlens::storage {

constexpr std::string_view kUnreadableIoRecord =
    "It is cut short, of an unknown version, or its times cannot be right.";

// A payload reader for each type of event, made when the first of that type is met.
template <typename Reader>
class ReadersByType {
 public:
  explicit ReadersByType(const TraceIndex& index) : readers_(index.types.size()) {}

  template <typename... More>
  const Reader& of(const StoredEvent& event, More... more) {
    std::optional<Reader>& reader = readers_[event.type_id()];
    if (!reader) reader.emplace(event.type().type, more...);
    return *reader;
  }

 private:
  std::vector<std::optional<Reader>> readers_;
};

}  // namespace etwlens::storage
