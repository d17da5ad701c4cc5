#pragma once

#include "api/routing/route.h"

namespace etwlens::storage {
class Store;
}

namespace etwlens::api {

Route ipt_diff_route(storage::Store& store);

}  // namespace etwlens::api
