#include "storage/queries/event_search.h"

#include <algorithm>

#include "decoder/base/text.h"

namespace etwlens::storage {

bool mentions(const StoredEvent& event, std::string_view text) {
  const auto has_it = [text](std::string_view where) { return contains_ignoring_case(where, text); };
  if (has_it(event.type().name)) return true;
  if (const Process* const process = event.process(); process != nullptr && has_it(process->name)) return true;
  const events::DecodedEvent decoded = event.decode();
  return has_it(decoded.message.value_or("")) || std::ranges::any_of(decoded.fields, [&](const events::Field& field) {
           return has_it(events::to_text(field.value)) || has_it(field.label);
         });
}

}  // namespace etwlens::storage
