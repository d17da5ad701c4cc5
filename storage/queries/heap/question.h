#pragma once

#include "storage/queries/overview/question.h"

namespace etwlens::storage {

class Store;

extern const Question kLeakQuestion;

// The gravest leaks of each process that has three or more whole snapshots in the range.
std::vector<Finding> leak_findings(Store& store, TraceReader& reader, TimeRange range);

}  // namespace etwlens::storage
