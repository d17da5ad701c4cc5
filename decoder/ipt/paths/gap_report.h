#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "decoder/ipt/paths/path_review.h"

// A decode's gaps and doubts, in a user's words.
namespace etwlens::ipt {

struct GapReport {
  Gap gap;
  std::string_view reason;  // such as "missing_module"
  // The one at the gap's address, or the one whose image is missing. It belongs to the address space.
  const Module* module = nullptr;
  bool needs_image = false;  // that module's image would close the gap
  bool needs_dump = false;   // files cannot tell what ran here
  std::string detail;
  std::string remedy;
};

// `doubt` is what a review found before the gap.
GapReport report_gap(const Gap& gap, const AddressSpace& space, std::optional<DoubtfulBranch> doubt = std::nullopt);

// The driver whose retpoline stubs would lie at `address`, which is in no module. Null if there is none.
const Module* owner_of_retpoline_stub(uint64_t address, const AddressSpace& space);

std::vector<std::string> warnings_about(Bytes trace, const FlowSummary& summary);
std::vector<std::string> warnings_about(const PathReview& review, const AddressSpace& space);

}  // namespace etwlens::ipt
