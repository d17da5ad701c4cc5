#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "decoder/ipt/address_space.h"
#include "decoder/ipt/flow.h"

// A decode's gaps and doubts, in a user's words.
namespace etwlens::ipt {

struct GapReport {
  std::string_view reason;         // such as "missing_module"
  const Module* module = nullptr;  // at the gap's address; it belongs to the address space
  std::string detail;
  std::string remedy;
};

GapReport report_gap(const Gap& gap, const AddressSpace& space);
std::vector<std::string> warnings_about(Bytes trace, const FlowSummary& summary);

}  // namespace etwlens::ipt
