#include "storage/os/drives.h"
#include "storage/os/win32.h"

namespace etwlens::os {

bool has_windows_paths() {
  return true;
}

bool is_network_path(const std::string& path) {
  if (path.size() < 2) return false;
  if (path[1] == ':') return GetDriveTypeW(to_wide(path.substr(0, 2) + '\\').c_str()) == DRIVE_REMOTE;
  return (path[0] == '\\' || path[0] == '/') && (path[1] == '\\' || path[1] == '/' || path[1] == '?');
}

}  // namespace etwlens::os
