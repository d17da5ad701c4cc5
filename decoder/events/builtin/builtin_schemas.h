#pragma once

#include "decoder/events/schema.h"

namespace etwlens::events {

// The schemas that no trace has to bring. They are made from the tables at the first call.
const ProviderSchemas& builtin_schemas();

}  // namespace etwlens::events
