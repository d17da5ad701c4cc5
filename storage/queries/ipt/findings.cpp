#include "storage/queries/ipt/findings.h"

#include <fmt/core.h>

namespace etwlens::storage {
namespace {

// The symbol path knows why it has no image: a download may be under way, or a server may be worth adding.
void add_search_status(IptImages* images, ipt::GapReport& report) {
  if (!report.needs_image || images == nullptr) return;
  const ipt::Module& module = *report.module;
  const SymbolFileStatus status = images->status(module);
  if (status.detail.empty()) return;
  if (module.key.empty()) {
    report.remedy = fmt::format("{} {}", report.remedy, status.remedy);
  } else {
    report.detail = fmt::format("{} {}", report.detail, status.detail);
    report.remedy = fmt::format("Supply {} with key {}. {}", module.name, module.key, status.remedy);
  }
}

ipt::PathReview review_ipt_path(const IptInput& input, Progress& progress) {
  ipt::PathReviewer reviewer(input.code());
  input.decode(reviewer, progress);
  return std::move(reviewer).take();
}

}  // namespace

IptFindings ipt_findings(const IptInput& input, const ipt::FlowSummary& flow, Progress& progress) {
  const ipt::AddressSpace& code = input.code();
  ipt::PathReview review = ipt::needs_review(code) ? review_ipt_path(input, progress) : ipt::PathReview();
  const bool is_forced_wrongly = !flow.gaps.empty() && input.is_forced_wrongly(progress);
  if (is_forced_wrongly) review.before_gaps.clear();
  review.before_gaps.resize(flow.gaps.size());

  IptFindings findings{.fatal_call = review.fatal_call,
                       .needs_dump = !review.overrides.empty(),
                       .warnings = ipt::warnings_about(input.trace(), flow)};
  for (size_t index = 0; index < flow.gaps.size(); ++index) {
    ipt::GapReport& gap =
        findings.gaps.emplace_back(ipt::report_gap(flow.gaps[index], code, review.before_gaps[index]));
    add_search_status(input.images(), gap);
    if (is_forced_wrongly && ipt::is_contradiction(gap.gap.reason)) {
      gap.remedy = "Leave import_optimization at auto: the trace fits the other way better.";
    }
    findings.needs_dump = findings.needs_dump || gap.needs_dump;
  }
  if (input.trial() && input.trial()->is_undecided()) {
    findings.warnings.emplace_back(
        "The code at hand does not show whether import optimization was on. The path takes it to be, so that no call "
        "into a missing image is followed on a guess.");
  }
  if (code.has_dump()) findings.pages_from_images.assign(review.image_pages.begin(), review.image_pages.end());
  for (std::string& warning : ipt::warnings_about(review, code)) findings.warnings.push_back(std::move(warning));
  return findings;
}

IptTouchedModule find_touched_code(const IptRecording& recording, const ipt::TouchedModules::Touch& touch) {
  using Code = IptTouchedModule::Code;
  const ipt::AddressSpace& space = recording.code->space(ipt::ImportOptimization::kOff);
  if (space.is_in_dump(touch.first_address)) return {touch, Code::kDump};
  if (space.image_of(*touch.module)) return {touch, Code::kImage};
  ipt::GapReport report = ipt::report_gap({ipt::GapReason::kMissingCode, touch.first_address}, space);
  add_search_status(recording.images.get(), report);
  return {touch, Code::kMissing, std::move(report.detail), std::move(report.remedy)};
}

}  // namespace etwlens::storage
