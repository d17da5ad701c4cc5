#pragma once

#include <functional>
#include <string>

#include "storage/trace/stored_event.h"

namespace etwlens::storage {

// What a rule looks for: a SELECT with a column `ts`, and perhaps `value`, `fires`, `until`, `cause` and `pid`.
struct RuleCondition {
  std::string sql;
  // A row depends on no event that is further than this from its ts.
  Nanos window = 0;
  // If set, only such events can give a row, and `advice` is for a trace without any.
  std::function<bool(const TypeInfo& type)> is_evidence;
  std::string_view advice;
  // If set, the ts of the row that such an event gives.
  Nanos (*row_time)(const StoredEvent& event) = nullptr;
};

// Why the condition cannot be met in that trace. Empty if it can.
std::string missing_evidence(const RuleCondition& condition, const TraceIndex& index);

// In these, an empty name stands for any, and case does not count.

// With a process, `percent` is of one processor; else of them all. `span` is rounded up to seconds.
RuleCondition high_cpu_condition(double percent, Nanos span, const std::string& process);
RuleCondition long_dpc_condition(Nanos duration, const std::string& module);
RuleCondition retransmit_condition(int64_t count, Nanos span, const std::string& process);
RuleCondition heap_growth_condition(uint64_t bytes, Nanos span, const std::string& process);
RuleCondition event_condition(const std::string& name, const std::string& provider, const std::string& process);

}  // namespace etwlens::storage
