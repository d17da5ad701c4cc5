#pragma once

#include "api/json.h"
#include "api/routing/schema.h"

namespace etwlens::testing {

// Throws unless the value is as the schema describes it, with no field missing and none undescribed.
void check_reply(const api::Json& value, const api::Schema& schema, const std::string& place);

}  // namespace etwlens::testing
