#pragma once

#include "api/capture_control.h"
#include "api/routing/route.h"

namespace etwlens::api {

void add_session_routes(RouteTable& routes, CaptureControl& capture);

// /status shows these too.
Json session_json(const SessionInfo& session);
Schema session_schema();
Json capture_loss_json(const CaptureLoss& lost);
Schema capture_loss_schema();

}  // namespace etwlens::api
