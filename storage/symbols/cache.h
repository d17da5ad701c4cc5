#pragma once

#include <cstdint>
#include <string>

namespace etwlens::storage {

// Our own cache is a symbol store. This removes its files that were used longest ago, but never `newest`, until they
// have at most `max_bytes`; and the leavings of downloads that a crash cut off. Other programs may be using it.
void trim_symbol_cache(const std::string& folder, uint64_t max_bytes, const std::string& newest);

}  // namespace etwlens::storage
