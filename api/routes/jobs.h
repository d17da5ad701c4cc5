#pragma once

#include "api/jobs/jobs.h"
#include "api/routing/route.h"

namespace etwlens::api {

void add_job_routes(RouteTable& routes, Jobs& jobs);

}  // namespace etwlens::api
