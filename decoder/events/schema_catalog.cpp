#include "decoder/events/schema_catalog.h"

#include <fmt/core.h>

#include "decoder/events/extended_items.h"
#include "decoder/events/payload/message_format.h"
#include "decoder/events/payload/payload_walker.h"
#include "decoder/events/payload/plain_values.h"
#include "decoder/events/sources/event_info.h"
#include "decoder/events/sources/schema_sources.h"

namespace etwlens::events {
namespace {

std::optional<Bytes> tracelogging_schema_item(const Event& event) {
  return find_extended_item(event.extended, ExtendedType::kTraceLoggingSchema);
}

std::string name_without_schema(const EventType& type, const ProviderSchema* provider) {
  if (type.kind == EventKind::kWpp) return fmt::format("WPP({})", type.id);
  if (type.kind == EventKind::kManifest) return event_name("", "", type.id);
  const std::string opcode = fmt::format("Opcode({})", type.opcode);
  return provider == nullptr || provider->class_name.empty() ? opcode : provider->class_name + "/" + opcode;
}

DecodedEvent undecoded(const Event& event, std::string problem) {
  DecodedEvent decoded;
  keep_raw(decoded, event.payload, std::move(problem));
  return decoded;
}

DecodedEvent decode_unknown(const Event& event) {
  return undecoded(event, event.type.kind == EventKind::kManifest
                              ? "No schema is known for this event. Upload its provider's manifest to decode it."
                              : "No layout is known for this event.");
}

DecodedEvent decode_wpp(const Event& event) {
  DecodedEvent decoded;
  decoded.fields = {{"MessageGuid", {event.type.provider.to_string()}}, {"MessageNumber", {uint64_t{event.type.id}}}};
  keep_raw(decoded, event.payload,
           "A WPP message's text and argument types are in its writer's PDB, not in the trace.");
  return decoded;
}

// Schemas with value maps have no padding, so fields and their schemas pair up by index.
void add_labels(std::span<Field> fields, const FieldSchemas& schemas, const ProviderSchema& provider) {
  for (size_t index = 0; index < fields.size(); ++index) {
    const FieldSchema& schema = schemas[index];
    if (schema.map.empty()) continue;
    const auto map = provider.maps.find(schema.map);
    const std::optional<uint64_t> number = unsigned_bits(fields[index].value, schema.type);
    if (map != provider.maps.end() && number) fields[index].label = map->second.label_of(*number);
  }
}

DecodedEvent decode_with(const Event& event, const EventSchema& schema, const ProviderSchema* provider) {
  const FieldSchemas& schemas = *schema.fields;
  DecodedEvent decoded = walk_payload(schemas, event.payload, event.type.pointer_size);
  std::span<Field> known = decoded.fields;
  if (!known.empty() && (known.size() > schemas.size() || known.back().name != schemas[known.size() - 1].name)) {
    known = known.first(known.size() - 1);  // without `raw`
  }
  if (provider != nullptr && !provider->maps.empty()) add_labels(known, schemas, *provider);
  if (!schema.message.empty()) decoded.message = format_message(schema.message, known, schemas);
  return decoded;
}

}  // namespace

class SchemaCatalog::Sources : public SchemaSources {};

SchemaCatalog::SchemaCatalog() : sources_(std::make_unique<Sources>()) {}
SchemaCatalog::SchemaCatalog(SchemaCatalog&& other) noexcept = default;
SchemaCatalog& SchemaCatalog::operator=(SchemaCatalog&& other) noexcept = default;
SchemaCatalog::~SchemaCatalog() = default;

bool SchemaCatalog::carries_schema(const EventType& type) {
  return is_event_info(type) || EventSourceManifests::is_chunk(type);
}

void SchemaCatalog::learn(const Event& event) {
  sources_->learn(event);
}

void SchemaCatalog::add(std::shared_ptr<const Manifest> manifest) {
  sources_->add(std::move(manifest));
}

EventNames SchemaCatalog::names_of(const Event& event) const {
  const SchemaMatch match = sources_->find(event.type);
  EventNames names;
  if (const std::optional<Bytes> traits = find_extended_item(event.extended, ExtendedType::kProviderTraits)) {
    names.provider_name = provider_name_in_traits(*traits);
  }
  if (names.provider_name.empty() && match.provider != nullptr) names.provider_name = match.provider->name;

  if (const std::optional<Bytes> item = tracelogging_schema_item(event)) {
    if (const auto schema = sources_->tracelogging_schema(*item)) names.name = schema->name;
  } else if (match.event != nullptr) {
    names.name = match.event->name;
  }
  if (names.name.empty()) names.name = name_without_schema(event.type, match.provider);
  return names;
}

DecodedEvent SchemaCatalog::decode(const Event& event) const {
  if (event.type.kind == EventKind::kWpp) return decode_wpp(event);
  if (const std::optional<Bytes> item = tracelogging_schema_item(event)) {
    const std::shared_ptr<const EventSchema> schema = sources_->tracelogging_schema(*item);
    if (!schema) return undecoded(event, "The event's own schema is damaged or too large.");
    return decode_with(event, *schema, nullptr);
  }
  const SchemaMatch match = sources_->find(event.type);
  if (match.event == nullptr) return decode_unknown(event);
  DecodedEvent decoded = decode_with(event, *match.event, match.provider);
  // The kernel's tables list only the versions that changed a layout. A manifest lists all that it knows.
  if (event.type.kind == EventKind::kManifest && match.version != event.type.version) {
    decoded.problem =
        fmt::format("The event has version {} and was read with the schema of version {}, so its fields may be wrong.",
                    event.type.version, match.version);
  }
  return decoded;
}

}  // namespace etwlens::events
