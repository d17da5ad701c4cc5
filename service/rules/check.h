#pragma once

#include <map>
#include <vector>

#include "service/rules/rule_book.h"
#include "storage/store.h"

namespace etwlens::rules {

struct CheckResult {
  Cursor cursor;
  api::RuleCheck check;  // without its time, and without a reason if there was nothing new to judge
  std::vector<CausedFiring> firings;
  std::map<int64_t, storage::RuleCauses::Cause> grown;  // the causes of earlier firings
  uint64_t expired = 0;
  bool is_behind = false;  // more is waiting
};

// Judges what has been stored since the rule's cursor, and changes nothing. Throws what the condition throws.
CheckResult check_rule(storage::Store& store, RuleBook& book, const api::RuleRequest& request, const SavedRule& saved,
                       Progress& progress);

}  // namespace etwlens::rules
