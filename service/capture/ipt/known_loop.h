#pragma once

#include "service/capture/target/probe_system.h"

namespace etwlens::capture {

struct KnownLoop {
  uint64_t turns_run = 0;
  uint64_t turns_decoded = 0;  // the same, if tracing and decoding work
  size_t request_size = 0;     // that the driver accepts
};

// Traces this process through the IPT driver while it runs a small loop, and decodes the result. Each failure is an
// Error with its remedy.
KnownLoop trace_known_loop(const ProbeSystem& system);

}  // namespace etwlens::capture
