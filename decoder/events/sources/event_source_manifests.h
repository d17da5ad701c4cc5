#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

#include "decoder/events/schema.h"

namespace etwlens::events {

// A .NET EventSource writes its manifest into the trace, in chunks, from each process that uses it.
class EventSourceManifests {
 public:
  static bool is_chunk(const EventType& type);
  // The schema of a chunk itself.
  static const EventSchema& chunk_schema();

  void add_chunk(const Event& event);

  const ProviderSchemas& schemas() const { return schemas_; }

 private:
  using Writing = std::tuple<Guid, uint32_t, uint16_t>;  // provider, process, number of chunks

  void adopt(const Guid& provider, std::string text);

  std::map<Writing, std::map<uint16_t, std::string>> unfinished_;
  size_t unfinished_bytes_ = 0;
  std::map<Guid, std::string> adopted_texts_;
  ProviderSchemas schemas_;
};

}  // namespace etwlens::events
