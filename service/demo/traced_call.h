#pragma once

#include "service/demo/story.h"

namespace etwlens::demo {

// orders.exe has the ledger driver total each order, and the processor records each call. One call fails.
Events traced_call_events();

}  // namespace etwlens::demo
