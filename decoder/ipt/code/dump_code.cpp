#include "decoder/ipt/code/dump_code.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens::ipt {
namespace {

[[noreturn]] void refuse_dump(const std::string& detail) {
  throw Error(ErrorCode::kConflict, detail,
              "Use a dump of the same boot and process, taken while the same modules were loaded, or leave it out and "
              "give the images.");
}

[[noreturn]] void refuse_difference(const Module& dumped, const Module& traced) {
  refuse_dump(fmt::format("The dump has {} with {} at {:#x}, but the trace has {} with {} at {:#x}.", dumped.name,
                          dumped.describe_build(), dumped.base, traced.name, traced.describe_build(), traced.base));
}

// Those that overlap none of `others`.
std::vector<const Module*> without_counterpart(std::span<const Module> modules, std::span<const Module> others) {
  std::vector<const Module*> alone;
  for (const Module& module : modules) {
    const auto overlaps = [&](const Module& other) { return module.overlaps(other); };
    if (std::ranges::none_of(others, overlaps)) alone.push_back(&module);
  }
  return alone;
}

// Processes of one boot have their libraries at the same bases, so only their programs tell them apart.
bool is_program(const Module& module) {
  return !is_kernel_address(module.base) && to_lower_ascii(module.name).ends_with(".exe");
}

}  // namespace

void check_dump_modules(std::span<const Module> dumped, std::span<const Module> traced) {
  for (const Module& ours : dumped) {
    for (const Module& theirs : traced) {
      const bool agree = !ours.overlaps(theirs) || (ours.base == theirs.base && ours.is_same_build(theirs));
      if (!agree) refuse_difference(ours, theirs);
    }
  }
  const std::vector<const Module*> only_dumped = without_counterpart(dumped, traced);
  const std::vector<const Module*> only_traced = without_counterpart(traced, dumped);
  for (const Module* ours : only_dumped) {
    const bool is_dumped_program = is_program(*ours);
    for (const Module* theirs : only_traced) {
      const bool has_moved = equals_ignoring_case(ours->name, theirs->name);
      if (has_moved || (is_dumped_program && is_program(*theirs))) refuse_difference(*ours, *theirs);
    }
  }
  if (!dumped.empty() && !traced.empty() && only_dumped.size() == dumped.size()) {
    refuse_dump("The dump has none of the modules that this event can have run through.");
  }
}

}  // namespace etwlens::ipt
