#include "decoder/events/schema_catalog.h"

#include "decoder/base/text.h"
#include "decoder/events/providers.h"

namespace etwlens::events {

class SchemaCatalog::Sources {};

SchemaCatalog::SchemaCatalog() = default;
SchemaCatalog::SchemaCatalog(SchemaCatalog&& other) noexcept = default;
SchemaCatalog& SchemaCatalog::operator=(SchemaCatalog&& other) noexcept = default;
SchemaCatalog::~SchemaCatalog() = default;

bool SchemaCatalog::carries_schema(const EventType& type) {
  return type.provider == providers::kEventMetadata || (type.kind == EventKind::kManifest && type.id == 0xFFFE);
}

void SchemaCatalog::learn(const Event& /*event*/) {}
void SchemaCatalog::add(std::shared_ptr<const Manifest> /*manifest*/) {}

EventNames SchemaCatalog::names_of(const Event& event) const {
  if (event.type.kind == EventKind::kClassic) return {"", "Opcode(" + std::to_string(event.type.opcode) + ")"};
  return {"", "EventID(" + std::to_string(event.type.id) + ")"};
}

DecodedEvent SchemaCatalog::decode(const Event& event) const {
  return {{{std::string(kRawField), {hex_bytes(event.payload)}}}, {}, "No schema is known for this event."};
}

}  // namespace etwlens::events
