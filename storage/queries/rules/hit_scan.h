#pragma once

#include <optional>
#include <string>

#include "storage/queries/rules/condition.h"
#include "storage/queries/sql.h"

namespace etwlens::storage {

// One row of a condition.
struct RuleHit {
  Nanos ts = 0;
  Nanos until = 0;    // its cause lasts at least until then
  std::string cause;  // rows that differ in this have different causes
  bool fires = true;  // else it only tells a value
  std::optional<double> value;
  std::optional<uint32_t> pid;
  std::string details;  // its other columns, as a JSON object
};

// Throws what running the condition would throw before its first row.
void check_condition(TraceReader& reader, const RuleCondition& condition);

// The rows whose ts lies in a range, in order of time. The condition's tables hold only that range, and its window on
// either side.
class HitScan {
 public:
  HitScan(TraceReader& reader, const RuleCondition& condition, TimeRange range, Nanos timeout);

  std::optional<RuleHit> next();

 private:
  SqlRows rows_;
  std::vector<Cell> row_;
};

}  // namespace etwlens::storage
