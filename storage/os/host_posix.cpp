#include <sys/utsname.h>

#include "storage/os/host.h"

namespace etwlens::os {

std::string host_name() {
  utsname names{};
  return uname(&names) == 0 && names.nodename[0] != '\0' ? names.nodename : "localhost";
}

}  // namespace etwlens::os
