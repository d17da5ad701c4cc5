#pragma once

#include <memory>
#include <string>
#include <vector>

#include "service/forward/feed.h"

namespace etwlens::rules {
class Rules;
}

namespace etwlens::storage {
class Store;
}

namespace etwlens::forward {

// These two read only what this service's sessions record. An import may be another machine's, or a copy.
std::unique_ptr<Feed> event_feed(storage::Store& store, std::vector<std::string> choices);
std::unique_ptr<Feed> interrupt_feed(storage::Store& store, Nanos longer_than);

// These two read every trace, since heap snapshots and dumps are mostly imported.
std::unique_ptr<Feed> leak_feed(storage::Store& store);
std::unique_ptr<Feed> fault_feed(storage::Store& store);

std::unique_ptr<Feed> firing_feed(const rules::Rules& rules);

}  // namespace etwlens::forward
