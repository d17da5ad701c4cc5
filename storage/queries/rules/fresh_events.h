#pragma once

#include <vector>

#include "storage/queries/rules/condition.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

// A backlog is taken in steps, so that it does not make a rule seem slow.
constexpr uint64_t kEventsPerRuleCheck = 200'000;

// What has been stored since a rule last looked. It goes by id, since a late event has an early time.
struct FreshEvents {
  EventId last_id = 0;            // where the next look begins
  uint64_t expired = 0;           // before they could be looked at
  std::vector<TimeRange> ranges;  // where the condition's rows may have changed, in order
};

FreshEvents find_fresh_events(TraceReader& reader, const RuleCondition& condition, EventId after);

}  // namespace etwlens::storage
