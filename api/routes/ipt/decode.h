#pragma once

#include "api/routing/reply.h"
#include "api/routing/request.h"
#include "api/routing/schema.h"

namespace etwlens::storage {
class Store;
}

namespace etwlens::api {

Fields ipt_decode_parameters();
Schema ipt_decode_schema();
Reply decode_ipt_event(storage::Store& store, const Request& request);

}  // namespace etwlens::api
