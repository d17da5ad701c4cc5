#pragma once

#include "api/json.h"
#include "api/routing/schema.h"

namespace etwlens::api {

// Checks what a client gave against the parameters, or throws Error (kInvalidArgument). Any value may come as text, as
// it does from a query. The result has each parameter in its proper type, with its default or null if it was left out.
Json check_parameters(const Fields& parameters, const Json& given);

// A default's text as the value that it stands for.
Json default_of(const Field& parameter);

}  // namespace etwlens::api
