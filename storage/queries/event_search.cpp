#include "storage/queries/event_search.h"

#include <algorithm>

#include "decoder/base/text.h"

namespace etwlens::storage {

EventSearch::EventSearch(std::string_view text) : lowered_(to_lower_ascii(text)) {}

bool EventSearch::matches(const StoredEvent& event) const {
  if (lowered_.empty() || occurs_in(event.type().name)) return true;
  if (const Process* const process = event.process(); process != nullptr && occurs_in(process->name)) return true;
  const events::DecodedEvent decoded = event.decode();
  return occurs_in(decoded.message.value_or("")) || std::ranges::any_of(decoded.fields, [this](const auto& field) {
           return occurs_in(events::to_text(field.value)) || occurs_in(field.label);
         });
}

bool EventSearch::occurs_in(std::string_view text) const {
  return text.size() >= lowered_.size() && to_lower_ascii(text).find(lowered_) != std::string::npos;
}

}  // namespace etwlens::storage
