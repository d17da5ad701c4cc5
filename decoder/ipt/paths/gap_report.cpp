#include "decoder/ipt/paths/gap_report.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "decoder/ipt/code/import_optimization.h"
#include "decoder/ipt/flow/shared_code.h"
#include "decoder/ipt/input/payload.h"

namespace etwlens::ipt {
namespace {

// Windows maps a driver's retpoline stubs a few pages past the end of its image.
constexpr uint64_t kRetpolineStubReach = 0x10000;

constexpr std::string_view kCheckTheCode =
    "Check each image's build and base. If they are right, the code was changed "
    "in memory: import a dump of the traced machine and pass dump=TRACE.";
constexpr std::string_view kGiveADump =
    "Import a dump from the same boot (for the kernel, a live dump from Task Manager will do) and pass dump=TRACE.";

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

// "tcpip.sys+0x1a2b"
std::string place_name(uint64_t address, const AddressSpace& space) {
  const Module* const module = space.module_at(address);
  if (module == nullptr) return fmt::format("{:#x}", address);
  return fmt::format("{}+{:#x}", module->name, address - module->base);
}

void ask_for_image(const Module& module, GapReport& report) {
  report.module = &module;
  report.needs_image = true;
  if (module.key.empty()) {
    report.remedy = fmt::format(
        "Upload {} from the traced machine to /api/v1/artifacts and pass image=ARTIFACT. On the command line, pass "
        "it with --image.",
        module.name);
  } else {
    report.remedy =
        fmt::format("Upload {} with key {} to /api/v1/artifacts. On the command line, pass it with --image.",
                    module.name, module.key);
  }
}

void explain_missing_image(const Module& module, const AddressSpace& space, GapReport& report) {
  std::string_view lack = "whose code is not at hand";
  if (module.key.empty()) lack = "and the trace does not tell which build it is";
  if (space.has_dump()) lack = "and neither the dump nor an image has this part of its code";
  report.detail = fmt::format("The path leads into {}, {}.", module.name, lack);
  ask_for_image(module, report);
}

void explain_unknown_import(const UnknownImport& unknown, GapReport& report) {
  const pe::ExportReference& import = unknown.import;
  const std::string name = import.name.empty() ? fmt::format("ordinal {}", import.ordinal) : import.name;
  report.detail = fmt::format(
      "Import optimization made this a direct branch to {} of {}, and no image at hand tells where that is.", name,
      import.module);
  if (unknown.lacking != nullptr) return ask_for_image(*unknown.lacking, report);
  report.reason = "unknown_import";
  report.remedy = fmt::format(
      "Upload the driver that exports {} to /api/v1/artifacts, or import a kernel dump and pass dump=TRACE.", name);
}

void explain_stray_address(uint64_t address, const AddressSpace& space, GapReport& report) {
  if (const Module* owner = owner_of_retpoline_stub(address, space)) {
    report.reason = "retpoline_stub";
    report.module = owner;
    report.needs_dump = true;
    report.detail =
        fmt::format("The path leads just past the end of {}, where Windows puts its retpoline stubs. No file has them.",
                    owner->name);
    report.remedy = kGiveADump;
    return;
  }
  report.detail = fmt::format("The path leads to {:#x}, where no module is known.", address);
  report.remedy =
      "Upload that code to /api/v1/artifacts (flat code with kind=code) and pass image=ARTIFACT@BASE, or import a dump "
      "and pass dump=TRACE. On the command line, pass --image PATH@BASE.";
}

// Leaves the report alone if the image is at hand, and has no code there.
void explain_missing_code(uint64_t address, const AddressSpace& space, GapReport& report) {
  const std::optional<UnknownImport> import = unknown_import_at(space, address);
  if (!import && report.module != nullptr && space.image_of(*report.module)) return;
  report.reason = "missing_module";
  if (import) return explain_unknown_import(*import, report);
  if (report.module == nullptr) return explain_stray_address(address, space, report);
  explain_missing_image(*report.module, space, report);
}

void blame_branch(DoubtfulBranch doubt, const AddressSpace& space, GapReport& report) {
  const std::string_view change = doubt.kind == DoubtfulBranch::Kind::kRetpoline
                                      ? "which Windows sends through a stub if retpoline is on"
                                      : "a function override whose target Windows chooses by the processor's features";
  report.detail += fmt::format(" The likely cause is the branch at {}, {}.", place_name(doubt.address, space), change);
  report.remedy = kGiveADump;
  report.needs_dump = true;
}

}  // namespace

GapReport report_gap(const Gap& gap, const AddressSpace& space, std::optional<DoubtfulBranch> doubt) {
  const Wording& wording = *std::ranges::find(kWordings, gap.reason, &Wording::reason);
  GapReport report{.gap = gap,
                   .reason = wording.name,
                   .module = gap.address ? space.module_at(*gap.address) : nullptr,
                   .detail = std::string(wording.detail),
                   .remedy = std::string(wording.remedy)};
  if (gap.reason == GapReason::kMissingCode && gap.address) explain_missing_code(*gap.address, space, report);
  if (doubt && is_contradiction(gap.reason)) blame_branch(*doubt, space, report);
  return report;
}

const Module* owner_of_retpoline_stub(uint64_t address, const AddressSpace& space) {
  const auto after = std::ranges::upper_bound(space.modules(), address, {}, &Module::base);
  if (after == space.modules().begin()) return nullptr;
  const Module& before = *std::prev(after);
  if (!is_kernel_address(before.base) || address - before.base - before.size >= kRetpolineStubReach) return nullptr;
  const SharedImage image = space.image_of(before);
  const auto can_use_stub = [](const pe::DynamicSite& site) { return site.kind != pe::SiteKind::kOverride; };
  return image && std::ranges::any_of(image->sites(), can_use_stub) ? &before : nullptr;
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
  if (summary.unsure_stops != 0) {
    warnings.push_back(
        fmt::format("Before {} of its pauses the path passes a direct jump or call, and the trace does not say where "
                    "tracing went off. "
                    "If that branch left the address filter (Intel's erratum SKL014), what follows it up to the pause "
                    "was not traced.",
                    summary.unsure_stops));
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

std::vector<std::string> warnings_about(const PathReview& review, const AddressSpace& space) {
  std::vector<std::string> warnings;
  if (review.fatal_call) {
    warnings.push_back(fmt::format(
        "The path enters {} after {} instructions. Unless the machine stopped there, the code is not what ran.",
        review.fatal_call->function, review.fatal_call->instruction));
  }
  if (!review.overrides.empty()) {
    warnings.push_back(fmt::format(
        "The path passes function overrides ({} in all, one at {}), whose targets Windows chooses by the processor's "
        "features. It follows the file's targets; only a dump can show that they are the ones that ran.",
        review.overrides.size(), place_name(*review.overrides.begin(), space)));
  }
  if (space.has_dump() && !review.image_pages.empty()) {
    warnings.push_back(fmt::format("The dump lacks {} of the path's pages, so their code comes from images.",
                                   review.image_pages.size()));
  }
  for (const std::string& name : review.damaged_tables) {
    warnings.push_back(
        fmt::format("The dynamic relocation table of {} is damaged, so its code is taken as it is in the file.", name));
  }
  return warnings;
}

}  // namespace etwlens::ipt
