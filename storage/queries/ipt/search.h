#pragma once

#include <string_view>
#include <vector>

#include "storage/queries/ipt/batches.h"

namespace etwlens::storage {

struct IptSearch {
  std::vector<IptEvent> events;
  bool has_more = false;
  IptEffort effort;  // if there are more, up to the last of `events`
};

// The events whose paths run code of MODULE or MODULE!FUNCTION. Throws kNotFound if the name means nothing.
IptSearch search_ipt(IptSource& source, IptEventScan& scan, std::string_view through, size_t limit);

}  // namespace etwlens::storage
