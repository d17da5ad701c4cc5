#pragma once

#include "decoder/events/event.h"
#include "decoder/events/fields.h"

namespace etwlens::events {

// An event's extended items as named values. Stacks, schemas and provider traits are left out: they show elsewhere.
Fields extended_fields(const Event& event);

}  // namespace etwlens::events
