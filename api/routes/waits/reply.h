#pragma once

#include "api/routing/request.h"
#include "api/routing/schema.h"
#include "decoder/waits/scene.h"

namespace etwlens::api {

struct WaitMoment {
  std::string_view source;  // "events", "dump" or "live"
  std::optional<Nanos> ts;
  FileTime time;
};

// pid, tid and min_wait.
Fields wait_chain_parameters();
Schema wait_chains_schema(const Fields& extra = {});
Json wait_chains_json(const Request& request, const waits::Scene& scene, const WaitMoment& moment);

}  // namespace etwlens::api
