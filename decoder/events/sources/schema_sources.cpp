#include "decoder/events/sources/schema_sources.h"

#include <utility>

#include "decoder/events/builtin/builtin_schemas.h"
#include "decoder/events/builtin/layout.h"
#include "decoder/events/sources/event_info.h"

namespace etwlens::events {
namespace {

// EVENT_HEADER_FLAG_STRING_ONLY, which EventWriteString sets.
bool is_string_only(const EventType& type) {
  constexpr uint16_t kStringOnlyFlag = 0x04;
  return type.kind == EventKind::kManifest && (type.flags & kStringOnlyFlag) != 0;
}

const EventSchema& string_only_schema() {
  static const EventSchema schema = {"EventWriteString", parse_layout("Message:wstr").at(0), "%1"};
  return schema;
}

}  // namespace

void SchemaSources::learn(const Event& event) {
  if (is_event_info(event.type)) learn_event_info(event, merged_);
  if (EventSourceManifests::is_chunk(event.type)) event_sources_.add_chunk(event);
}

void SchemaSources::add(std::shared_ptr<const Manifest> manifest) {
  uploaded_.insert(uploaded_.begin(), std::move(manifest));
}

SchemaMatch SchemaSources::find(const EventType& type) const {
  SchemaMatch match = find_described(type);
  if (EventSourceManifests::is_chunk(type))
    return {match.provider, &EventSourceManifests::chunk_schema(), type.version};
  if (is_string_only(type)) return {match.provider, &string_only_schema(), type.version};
  return match;
}

// The nearest version wins, and among equals the first source asked.
SchemaMatch SchemaSources::find_described(const EventType& type) const {
  const SchemaMatch builtin = find_schema(builtin_schemas(), type);
  if (type.kind == EventKind::kClassic && builtin.event != nullptr) return builtin;
  SchemaMatch best;
  const auto consider = [&](const SchemaMatch& match) {
    const bool better =
        match.event != nullptr ? best.event == nullptr || match.version > best.version : best.provider == nullptr;
    if (better) best = match;
  };
  consider(find_schema(event_sources_.schemas(), type));
  consider(find_schema(merged_, type));
  for (const auto& manifest : uploaded_) consider(find_schema(manifest->providers, type));
  consider(builtin);
  return best;
}

}  // namespace etwlens::events
