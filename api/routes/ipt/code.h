#pragma once

#include "api/routing/request.h"
#include "api/routing/schema.h"
#include "storage/queries/ipt/input.h"

// The parameters that say where a decode's code comes from.
namespace etwlens::api {

Fields ipt_code_parameters();
storage::IptCodeOptions requested_ipt_code(const Request& request);

}  // namespace etwlens::api
