#pragma once

#include <memory>
#include <string>

#include "api/http/exchange.h"
#include "api/jobs/jobs.h"
#include "api/jobs/lanes.h"
#include "api/routing/route.h"
#include "api/routing/traffic.h"
#include "api/security/credentials.h"

namespace etwlens::api {

// What all calls share. It outlives them.
struct CallServices {
  const RouteTable& routes;
  const Credentials& credentials;
  Lanes& lanes;
  Jobs& jobs;
  Traffic& traffic;
  std::string upload_folder;
};

// Takes one request from its head to its answer: guard, route, a place in a lane, body, arguments, and then the handler
// on a worker. It does not block, and so suits a listener's thread.
void begin_call(const CallServices& services, std::shared_ptr<http::Exchange> exchange);

}  // namespace etwlens::api
