#pragma once

#include "api/routing/route.h"

namespace etwlens::api {

// Gives a route whose reply is a page `format=csv` and `format=jsonl`, unless it has its own. They stream the whole
// list, by asking the handler for one page after another.
void offer_list_export(Route& route);

// Whether these arguments ask for more than a page, which takes long.
bool asks_for_export(const Arguments& arguments);

}  // namespace etwlens::api
