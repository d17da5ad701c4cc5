#pragma once

#include <optional>

#include "service/capture/etw/logger.h"

namespace etwlens::etw {

// Throws. A provider that no program has registered is accepted, and stays silent.
void enable_provider(const Logger& logger, const capture::ProviderPlan& provider);

// Asks a provider, in one process or in all that the plan names, to write its state, and leaves it as the plan says.
// It waits up to a second for the answer; a later one is no failure.
Status capture_state(const Logger& logger, const capture::ProviderPlan& provider, uint64_t keywords,
                     std::optional<uint32_t> pid = std::nullopt);

}  // namespace etwlens::etw
