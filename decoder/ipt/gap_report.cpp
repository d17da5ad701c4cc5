#include "decoder/ipt/gap_report.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "decoder/ipt/payload.h"

namespace etwlens::ipt {
namespace {

constexpr std::string_view kCheckTheCode =
    "Check each image's build and base. If they are right, Windows may have patched the code in memory (import "
    "optimization does): give those bytes as flat code.";

struct Wording {
  GapReason reason;
  std::string_view name;
  std::string_view detail;
  std::string_view remedy;
};

constexpr std::array<Wording, 8> kWordings = {{
    {GapReason::kOverflow, "overflow", "The processor made packets faster than it could store them, and dropped some.",
     "This part of the path cannot be recovered. Record again without timing packets, or with one code mode."},
    {GapReason::kMissingCode, "no_code", "The path leads into an image, but to a place where its file has no code.",
     kCheckTheCode},
    {GapReason::kInvalidInstruction, "invalid_instruction", "The bytes at this address are not a known instruction.",
     kCheckTheCode},
    {GapReason::kMismatch, "mismatch",
     "The trace does not fit the code here, so the last instructions before this gap may be wrong too.", kCheckTheCode},
    {GapReason::kFailedReturn, "failed_return",
     "A return does not match a call, so the last instructions before this gap may be wrong too.", kCheckTheCode},
    {GapReason::kUnknownReturn, "unknown_return", "This return goes back to a call that was not decoded.",
     "Close the gap before this one, if there is one."},
    {GapReason::kEndlessLoop, "endless_loop", "The code loops here without end, but the trace goes on.", kCheckTheCode},
    {GapReason::kBadPacket, "bad_packet", "The trace is damaged here.",
     "Look at this offset in the packets view. If the trace was pasted, copy the whole of it again."},
}};

GapReport report_missing_module(uint64_t address, const Module* module) {
  GapReport report{.reason = "missing_module", .module = module};
  if (module == nullptr) {
    report.detail = fmt::format("The path leads to {:#x}, where no module is known.", address);
    report.remedy =
        "Upload that code to /api/v1/artifacts (flat code with kind=code) and pass image=ARTIFACT@BASE. On the "
        "command line, pass --image PATH@BASE.";
  } else if (module->key.empty()) {
    report.detail = fmt::format("The path leads into {}, and the trace does not tell which build it is.", module->name);
    report.remedy = fmt::format(
        "Upload {} from the traced machine to /api/v1/artifacts and pass image=ARTIFACT. On the command line, pass "
        "it with --image.",
        module->name);
  } else {
    report.detail = fmt::format("The path leads into {}, whose code is not at hand.", module->name);
    report.remedy =
        fmt::format("Upload {} with key {} to /api/v1/artifacts. On the command line, pass it with --image.",
                    module->name, module->key);
  }
  return report;
}

}  // namespace

GapReport report_gap(const Gap& gap, const AddressSpace& space) {
  const Module* module = gap.address ? space.module_at(*gap.address) : nullptr;
  if (gap.reason == GapReason::kMissingCode && gap.address && !space.has_image_at(*gap.address)) {
    return report_missing_module(*gap.address, module);
  }
  const Wording& wording = *std::ranges::find(kWordings, gap.reason, &Wording::reason);
  return {wording.name, module, std::string(wording.detail), std::string(wording.remedy)};
}

std::vector<std::string> warnings_about(Bytes trace, const FlowSummary& summary) {
  std::vector<std::string> warnings;
  if (const std::optional<uint64_t> stated = stated_payload_size(trace.first(summary.skipped_bytes))) {
    warnings.push_back(fmt::format(
        "This looks like an event's data of {} bytes, but it has {}, so it was read as a bare trace and may be out of "
        "order. Copy exactly the event's data again.",
        *stated, trace.size()));
  }
  if (summary.unsure) {
    warnings.emplace_back(
        "The trace has no PSB packet to start from, so the path is unsure: it starts at the first whole address, in "
        "64-bit mode unless a packet says otherwise.");
  }
  if (summary.open_end) {
    warnings.push_back(
        fmt::format("The trace ends while tracing is on. The path stops before {:#x}, as no packet shows that it ran.",
                    *summary.open_end));
  }
  if (summary.gap_count > summary.gaps.size()) {
    warnings.push_back(fmt::format("Only the first {} of {} gaps are listed.", summary.gaps.size(), summary.gap_count));
  }
  return warnings;
}

}  // namespace etwlens::ipt
