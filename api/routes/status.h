#pragma once

#include <functional>

#include "api/capture_status.h"
#include "api/forward_status.h"
#include "api/jobs/lanes.h"
#include "api/routing/route.h"
#include "api/routing/traffic.h"

namespace etwlens::api {

struct StatusSources {
  std::string data_folder;
  std::function<CaptureStatus()> capture;
  std::function<ForwardStatus()> forwarding;
  Lanes& lanes;
  const Traffic& traffic;
};

// /healthz, /status, /metrics and /openapi.json.
void add_status_routes(RouteTable& routes, const StatusSources& sources);

}  // namespace etwlens::api
