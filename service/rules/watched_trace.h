#pragma once

#include <optional>
#include <string>

#include "service/rules/rule_book.h"
#include "storage/store.h"

// Which trace a rule looks at, and from where. `watched` is the rule's `trace`.
namespace etwlens::rules {

// The newest trace of that id or name, or else of that session.
std::optional<storage::TraceInfo> find_watched_trace(const storage::Store& store, const std::string& watched);
// Past all that is stored now.
Cursor end_of_watched_trace(const storage::Store& store, const std::string& watched);

struct Place {
  storage::TraceInfo trace;
  Cursor cursor;
};

// A trace is checked to its end before the rule moves on: to the start of a new one, or to the end of one that it had
// passed. Nothing if there is no trace to watch.
std::optional<Place> place_to_check(const storage::Store& store, const std::string& watched, const Cursor& cursor);

}  // namespace etwlens::rules
