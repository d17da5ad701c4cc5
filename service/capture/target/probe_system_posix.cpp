#include "service/capture/target/probe_system.h"

namespace etwlens::capture {

ProbeSystem real_probe_system() {
  return nullptr;
}

}  // namespace etwlens::capture
