#include "storage/os/host.h"
#include "storage/os/process.h"

namespace etwlens::os {

std::string host_name() {
  return environment("COMPUTERNAME").value_or("localhost");
}

}  // namespace etwlens::os
