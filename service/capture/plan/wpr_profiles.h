#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/capture/plan/draft.h"
#include "service/capture/plan/provider_names.h"

namespace etwlens::capture {

// `wanted` is an id, "Name.DetailLevel" or "Name", perhaps after "FILE!" as wpr.exe takes it; or just the file, if its
// profiles share one name. Verbose and File are preferred. Throws kInvalidArgument if several different files have it.
std::optional<wprp::Profile> find_wpr_profile(const std::vector<WprFile>& files, std::string_view wanted);
// The ids and names of all their profiles.
std::vector<std::string> wpr_profile_names(const std::vector<WprFile>& files);

// Throws kInvalidArgument if nothing of it can be recorded.
void add_wpr_profile(Draft& draft, const wprp::Profile& profile, ProviderNames& names);

}  // namespace etwlens::capture
