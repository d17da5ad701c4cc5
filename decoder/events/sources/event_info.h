#pragma once

#include "decoder/events/schema.h"

// Merging a file on Windows adds the schemas of the events in it, as the structures that TDH returns.
namespace etwlens::events {

bool is_event_info(const EventType& type);

// Adds what an EventInfo or EventMapInfo record describes. A damaged record adds nothing.
void learn_event_info(const Event& event, ProviderSchemas& schemas);

}  // namespace etwlens::events
