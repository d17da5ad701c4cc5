#pragma once

#include <memory>
#include <vector>

#include "decoder/events/manifest.h"
#include "decoder/events/sources/event_source_manifests.h"
#include "decoder/events/sources/tracelogging.h"

namespace etwlens::events {

// Chooses an event's schema among all that a trace has. To decode events, use a SchemaCatalog.
class SchemaSources {
 public:
  // As those of SchemaCatalog.
  void learn(const Event& event);
  void add(std::shared_ptr<const Manifest> manifest);

  // For events that do not bring their own schema.
  SchemaMatch find(const EventType& type) const;
  // For those that do. Null if the item is damaged.
  std::shared_ptr<const EventSchema> tracelogging_schema(Bytes item) const { return tracelogging_.schema_of(item); }

 private:
  SchemaMatch find_described(const EventType& type) const;

  EventSourceManifests event_sources_;
  ProviderSchemas merged_;
  std::vector<std::shared_ptr<const Manifest>> uploaded_;  // newest first
  TraceLoggingCache tracelogging_;
};

}  // namespace etwlens::events
