#pragma once

#include <functional>
#include <random>
#include <string>

#include "decoder/base/byte_writer.h"
#include "decoder/events/fields_json.h"
#include "decoder/events/schema_catalog.h"
#include "decoder/writers/owned_event.h"

namespace etwlens::testing {

constexpr Guid kMadeUpProvider = "12345678-9abc-def0-1234-56789abcdef0"_guid;

inline std::string json_of(const events::Fields& fields) {
  return events::fields_to_json_text(fields, events::AddressStyle::kShort);
}

// The fields as JSON text, followed by the problem if there is one.
inline std::string shown(const events::SchemaCatalog& catalog, const Event& event) {
  const events::DecodedEvent decoded = catalog.decode(event);
  return json_of(decoded.fields) + (decoded.problem ? " " + *decoded.problem : "");
}

inline std::string full_name(const events::SchemaCatalog& catalog, const Event& event) {
  const events::EventNames names = catalog.names_of(event);
  return names.provider_name + "/" + names.name;
}

// A copy with a few bytes changed, and sometimes cut short.
ByteBuffer mutated(Bytes bytes, std::mt19937& random);

// Fails the test unless the event has a name, and fields that give the same valid JSON as a tree and as text.
void check_decodes_soundly(const events::SchemaCatalog& catalog, const Event& event);

// Reads a trace once to learn its schemas, and again to visit each event with its time in nanoseconds.
using EventVisitor = std::function<void(const events::SchemaCatalog&, const Event&, int64_t)>;
void visit_trace(Bytes file, const EventVisitor& visit);

}  // namespace etwlens::testing
