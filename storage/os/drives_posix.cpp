#include "storage/os/drives.h"

namespace etwlens::os {

bool has_windows_paths() {
  return false;
}

bool is_network_path(const std::string& path) {
  return path.starts_with("//") || path.starts_with("\\\\");
}

}  // namespace etwlens::os
