#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/routes/profiles.h"
#include "service/capture/plan/draft.h"

// The built-in sources, and the presets made of them. Names are matched in any case.
namespace etwlens::capture {

constexpr wprp::Buffers kUsualBuffers = {.size_kb = 256, .count = 256};
constexpr wprp::Buffers kLargeBuffers = {.size_kb = 1024, .count = 256};

// With the other sources that its analysis needs. Throws kInvalidArgument if there is none of that name.
void add_source(Draft& draft, std::string_view name);
// Returns whether there is one of that name.
bool add_preset(Draft& draft, std::string_view name);

// The built-in sources that some event of the plan belongs to, then its other providers.
std::vector<PlannedSource> sources_in(const Plan& plan);

api::ProfileCatalog profile_catalog();

}  // namespace etwlens::capture
