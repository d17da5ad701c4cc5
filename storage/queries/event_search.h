#pragma once

#include <string_view>

#include "storage/trace/stored_event.h"

namespace etwlens::storage {

// Whether the text occurs, in any ASCII case, in the event's name, process, message or field values.
bool mentions(const StoredEvent& event, std::string_view text);

}  // namespace etwlens::storage
