#include "storage/queries/unknown_layouts.h"

#include <algorithm>

namespace etwlens::storage {

void UnknownLayouts::add(const StoredEvent& event, std::string_view reason) {
  const size_t length = event.record().payload.size();
  const auto found = std::ranges::find_if(
      layouts_, [&](const UnknownLayout& layout) { return layout.type == &event.type() && layout.length == length; });
  const bool is_new = found == layouts_.end();
  const auto index = is_new ? std::min(layouts_.size(), kMaxKinds - 1) : static_cast<size_t>(found - layouts_.begin());
  if (index == layouts_.size()) layouts_.push_back({&event.type(), length, std::string(reason), event.id()});

  UnknownLayout& layout = layouts_[index];
  const EventPosition position{event.ts(), event.id()};
  if (!range_.contains(position.ts) || (layout.count != 0 && position <= layout.last_counted)) return;
  ++layout.count;
  layout.last_counted = position;
}

}  // namespace etwlens::storage
