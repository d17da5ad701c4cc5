#include "tests/decoder/events/helpers.h"

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "decoder/etl/reader.h"

namespace etwlens::testing {

ByteBuffer mutated(Bytes bytes, std::mt19937& random) {
  ByteBuffer copy(bytes.begin(), bytes.end());
  if (copy.empty()) return copy;
  for (size_t changes = 1 + random() % 3; changes > 0; --changes) {
    copy[random() % copy.size()] = static_cast<uint8_t>(random() % 2 == 0 ? random() : random() % 32);
  }
  if (random() % 4 == 0) copy.resize(random() % copy.size());
  return copy;
}

void check_decodes_soundly(const events::SchemaCatalog& catalog, const Event& event) {
  REQUIRE(!catalog.names_of(event).name.empty());
  const events::DecodedEvent decoded = catalog.decode(event);
  // Parsing refuses bad UTF-8 and merges repeated keys, so either would show here.
  REQUIRE(nlohmann::ordered_json::parse(json_of(decoded.fields)) ==
          events::fields_to_json(decoded.fields, events::AddressStyle::kShort));
}

void visit_trace(Bytes file, const EventVisitor& visit) {
  const MemorySource source(file);
  events::SchemaCatalog catalog;
  etl::Reader first_pass({{"trace", &source}});
  while (const Event* event = first_pass.next()) {
    if (events::SchemaCatalog::carries_schema(event->type)) catalog.learn(*event);
  }
  etl::Reader reader({{"trace", &source}});
  while (const Event* event = reader.next()) {
    visit(catalog, *event, reader.info().clocks[event->clock].to_nanos(event->raw_time));
  }
}

}  // namespace etwlens::testing
