#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "decoder/writers/owned_event.h"
#include "service/capture/etw/etw_api.h"
#include "service/capture/plan/plan.h"

// What Windows' own decoder knows of this machine's providers.
namespace etwlens::etw {

std::vector<capture::NamedProvider> list_providers(EtwApi& api);

// Makes the EventInfo and EventMapInfo records that merging adds to a file.
class TdhSchemas {
 public:
  explicit TdhSchemas(EtwApi& api) : api_(api) {}

  // For the record's type, with the value maps that were not given before. None if Windows has no schema either.
  std::vector<writers::OwnedEvent> describe(const EventRecord& record);

 private:
  EtwApi& api_;
  std::set<std::pair<Guid, std::string>> known_maps_;
};

}  // namespace etwlens::etw
