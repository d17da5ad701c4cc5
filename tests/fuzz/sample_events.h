#pragma once

#include <vector>

#include "decoder/events/schema_catalog.h"
#include "decoder/writers/owned_event.h"

// Made-up events for seeds, and what the targets do with any event.
namespace etwlens::fuzz {

using Events = std::vector<writers::OwnedEvent>;

// A few events for each subject: processors, power, I/O, waits, the heap and Intel PT. Each names its process first.
std::vector<Events> sample_stories(uint8_t pointer_size = 8);

constexpr Guid kSampleProvider = "12345678-9abc-def0-1234-56789abcdef0"_guid;
// It describes kSampleProvider, whose event 1 has sample_order() for a payload.
std::string_view sample_manifest();
ByteBuffer sample_order();

// Names it, decodes it and reads it as each kind of record. None of that may fail.
void examine_event(const events::SchemaCatalog& catalog, const Event& event);
// All but the type and the clock, which are stored apart.
bool is_same_record(const Event& left, const Event& right);

}  // namespace etwlens::fuzz
