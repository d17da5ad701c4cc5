#pragma once

#include <optional>
#include <string_view>

#include "decoder/events/event.h"

namespace etwlens::ipt {

// What a WPR profile calls a kernel event, such as "SystemCallExit". Nothing if WPR has no name for it.
std::optional<std::string_view> trigger_name(const EventType& type);

}  // namespace etwlens::ipt
