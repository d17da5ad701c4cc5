#pragma once

#include <memory>
#include <string>

#include "decoder/events/event.h"
#include "decoder/events/fields.h"
#include "decoder/events/manifest.h"

namespace etwlens::events {

struct EventNames {
  std::string provider_name;  // empty if unknown
  std::string name;           // never empty

  friend bool operator==(const EventNames&, const EventNames&) = default;
};

// Every schema that one trace can use. Fill it first; any number of threads may then call the const functions.
class SchemaCatalog {
 public:
  SchemaCatalog();
  SchemaCatalog(SchemaCatalog&& other) noexcept;
  SchemaCatalog& operator=(SchemaCatalog&& other) noexcept;
  ~SchemaCatalog();

  // Whether learn() wants events of this type.
  static bool carries_schema(const EventType& type);

  // Takes events in any order and any number of times. One that is damaged teaches nothing.
  void learn(const Event& event);
  // Of two manifests that describe one event, the later wins.
  void add(std::shared_ptr<const Manifest> manifest);

  // Reads only the type and the extended items that hold a TraceLogging schema or provider traits.
  EventNames names_of(const Event& event) const;
  // Bad bytes give a `problem` and a `raw` field, never an exception.
  DecodedEvent decode(const Event& event) const;

 private:
  class Sources;
  std::unique_ptr<Sources> sources_;
};

}  // namespace etwlens::events
