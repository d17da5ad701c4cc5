#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "decoder/events/schema.h"

// A TraceLogging event brings its own schema and its provider's name, as extended items.
namespace etwlens::events {

// Null if the schema is damaged or passes a limit. The name may be empty.
std::shared_ptr<const EventSchema> parse_tracelogging_schema(Bytes item);

// Empty if the item is damaged.
std::string provider_name_in_traits(Bytes item);

// Parses each distinct schema once. Any thread may use it.
class TraceLoggingCache {
 public:
  std::shared_ptr<const EventSchema> schema_of(Bytes item) const;

 private:
  // Of schema items. A full cache starts afresh.
  static constexpr size_t kMaxBytes = size_t{1} << 20;

  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<const EventSchema>, std::less<>> schemas_;
  mutable size_t bytes_ = 0;
};

}  // namespace etwlens::events
