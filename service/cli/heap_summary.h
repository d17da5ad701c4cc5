#pragma once

#include <span>
#include <string>

#include "decoder/heap/groups.h"
#include "storage/queries/heap/leaks.h"

// Verdicts as text for a person.
namespace etwlens::cli {

// The totals, and the gravest stacks with the evidence on those that leak.
std::string leak_summary(const storage::HeapLeaks& leaks, const heap::Report& report);
// The totals, and the groups.
std::string group_summary(const storage::HeapLeaks& leaks, const heap::Report& report,
                          std::span<const heap::Group> groups);

}  // namespace etwlens::cli
