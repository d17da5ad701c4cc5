#include <array>

#include "storage/os/host.h"
#include "storage/os/win32.h"

namespace etwlens::os {

// COMPUTERNAME is cut at 15 characters, which two machines of a fleet may share.
std::string host_name() {
  std::array<wchar_t, MAX_PATH> name{};
  DWORD length = MAX_PATH;
  if (!GetComputerNameExW(ComputerNamePhysicalDnsHostname, name.data(), &length) || length == 0) return "localhost";
  return from_wide({name.data(), length});
}

}  // namespace etwlens::os
