#pragma once

#include <string>

#include "api/capture_status.h"
#include "api/forward_status.h"
#include "api/routing/traffic.h"
#include "storage/os/process.h"

namespace etwlens::api {

// What /status and /metrics both tell.
struct ServiceFigures {
  FileTime started;
  Nanos uptime;
  CaptureStatus capture;
  ForwardStatus forwarding;
  os::ProcessUsage usage;
  uint64_t disk_bytes;
  uint64_t disk_free_bytes;
  size_t active_calls;
  size_t streams;
  Traffic::Tallies tallies;
};

// In Prometheus' text format.
std::string metrics_text(const ServiceFigures& figures);

}  // namespace etwlens::api
