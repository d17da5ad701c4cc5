#pragma once

#include "api/forward_status.h"
#include "api/json.h"
#include "api/routing/schema.h"

namespace etwlens::api {

Json forwarding_json(const ForwardStatus& status);
Schema forwarding_schema();

}  // namespace etwlens::api
