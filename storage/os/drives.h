#pragma once

#include <string>

namespace etwlens::os {

// Whether paths have drive letters, and the case of a name does not matter.
bool has_windows_paths();
// Whether opening it would reach another machine: a UNC path, or one on a mapped drive. Mounts are not seen.
bool is_network_path(const std::string& path);

}  // namespace etwlens::os
