#pragma once

#include "api/json.h"
#include "api/routing/schema.h"
#include "storage/queries/io/owner.h"

// What the replies about the network and about operations share.
namespace etwlens::api {

// pid, process_id and process.
Fields io_owner_fields();
Json io_owner_json(const storage::IoOwner& owner);

// Of a page of groups.
Field folded_field();

}  // namespace etwlens::api
