#pragma once

#include "api/routing/route.h"
#include "storage/queries/heap/leaks.h"

namespace etwlens::api {

// The summary of a judged series, and `items`.
Fields leaks_fields();
// The same with the first `limit` rows, for the command line and for hunts.
Json leaks_json(const storage::HeapLeaks& leaks, heap::Report report, size_t limit);

void add_leak_routes(RouteTable& routes, storage::HeapCatalog& heaps);

}  // namespace etwlens::api
