#pragma once

#include <optional>
#include <string_view>

#include "decoder/base/guid.h"

namespace etwlens::events {

// The GUID that TraceLogging and EventSource make of a provider's name. Nothing for an empty name, or for one that is
// not ASCII: how that is put in upper case differs between them.
std::optional<Guid> guid_from_name(std::string_view name);

}  // namespace etwlens::events
