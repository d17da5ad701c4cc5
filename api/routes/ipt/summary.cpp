#include "api/routes/ipt/summary.h"

#include <nlohmann/json.hpp>

#include "decoder/base/text.h"
#include "decoder/ipt/packets/packet_listing.h"
#include "storage/queries/ipt/findings.h"

namespace etwlens::api {
namespace {

Schema gap_schema() {
  return schema::object({
      {"reason", schema::text(), "Such as missing_module or overflow."},
      {"address", schema::nullable(schema::address()), "The first one not decoded."},
      {"module", schema::nullable(schema::text()), "The module at that address, or the one whose image is missing."},
      {"key", schema::nullable(schema::text()), "The module's key in a symbol store."},
      {"instruction", schema::integer(), "How many instructions come before the gap."},
      {"offset", schema::integer(), "Of the first packet not used, in the unwrapped trace."},
      {"needs_dump", schema::boolean(), "No file can tell what ran here."},
      {"detail", schema::text(), "What happened."},
      {"remedy", schema::text(), "What would close the gap."},
  });
}

Json gap_json(const ipt::GapReport& report) {
  const ipt::Gap& gap = report.gap;
  const ipt::Module* const module = report.module;
  return {{"reason", report.reason},
          {"address", gap.address ? Json(hex_address(*gap.address)) : Json()},
          {"module", module != nullptr ? Json(module->name) : Json()},
          {"key", module != nullptr && !module->key.empty() ? Json(module->key) : Json()},
          {"instruction", gap.instruction},
          {"offset", gap.offset},
          {"needs_dump", report.needs_dump},
          {"detail", report.detail},
          {"remedy", report.remedy}};
}

Schema optimization_trial_schema() {
  const Schema outcome =
      schema::object({{"instructions", schema::integer(), "How many were decoded."},
                      {"contradictions", schema::integer(), "Places where the trace shows the code to be wrong."}});
  return schema::object({{"bytes", schema::integer(), "How much of the trace it took to tell."},
                         {"on", outcome, "With import optimization."},
                         {"off", outcome, "Without it."}});
}

Json optimization_trial_json(const ipt::OptimizationTrial& trial) {
  const auto outcome_json = [](const ipt::OptimizationTrial::Outcome& outcome) {
    return Json{{"instructions", outcome.instructions}, {"contradictions", outcome.contradictions}};
  };
  return {{"bytes", trial.bytes}, {"on", outcome_json(trial.on)}, {"off", outcome_json(trial.off)}};
}

Schema fatal_call_schema() {
  return schema::object({{"function", schema::text(), "Such as KeBugCheckEx."},
                         {"address", schema::address(), "Its address."},
                         {"instruction", schema::integer(), "How many instructions come before it."}});
}

Json fatal_call_json(const ipt::FatalCall& call) {
  return {{"function", call.function}, {"address", hex_address(call.address)}, {"instruction", call.instruction}};
}

Json packet_counts_json(const ipt::PacketCounts& counts) {
  Json json = Json::object();
  for (size_t type = 0; type < counts.size(); ++type) {
    if (counts[type] > 0) json[std::string(ipt::packet_name(static_cast<ipt::PacketType>(type)))] = counts[type];
  }
  return json;
}

}  // namespace

Fields ipt_summary_fields() {
  return {
      {"instructions", schema::integer(), "The length of the decoded path."},
      {"bytes", schema::integer(), "The length of the trace."},
      {"skipped_bytes", schema::integer(), "Those before the first PSB, after unwrapping."},
      {"import_optimization", schema::choice({"on", "off", "either"}),
       "As it was asked for, or as it fits the trace. With either, both ways do."},
      {"import_optimization_trial", schema::nullable(optimization_trial_schema()),
       "How auto chose. Null if there was nothing to try."},
      {"returns",
       schema::object({{"checked", schema::integer(), "Returns that matched a call."},
                       {"failed", schema::integer(), "Returns that show the code to be wrong."}}),
       "How well the code fits the trace."},
      {"packets", schema::map(schema::integer()), "Counts by type, such as tnt.8."},
      {"gaps", schema::array(gap_schema()), "Where the path is not known."},
      {"unsure", schema::boolean(), "The trace has no PSB, so the start of the path is guessed."},
      {"implausible", schema::nullable(fatal_call_schema()), "The path enters a function that stops the machine."},
      {"needs_dump", schema::boolean(), "Part of the path rests on code that only a dump can give."},
      {"pages_from_images", schema::array(schema::address()), "With a dump: the path's pages that it lacks."},
      {"warnings", schema::array(schema::text()), "What else limits this answer."},
  };
}

Json ipt_summary(const storage::IptInput& input, const ipt::FlowSummary& flow, Progress& progress) {
  const storage::IptFindings findings = storage::ipt_findings(input, flow, progress);
  Json gaps = Json::array();
  for (const ipt::GapReport& gap : findings.gaps) gaps.push_back(gap_json(gap));
  Json pages = Json::array();
  for (const uint64_t page : findings.pages_from_images) pages.push_back(hex_address(page));
  return {{"instructions", flow.instructions},
          {"bytes", input.trace().size()},
          {"skipped_bytes", flow.skipped_bytes},
          {"import_optimization", ipt::optimization_name(input.import_optimization())},
          {"import_optimization_trial", input.trial() ? optimization_trial_json(*input.trial()) : Json()},
          {"returns", {{"checked", flow.returns_checked}, {"failed", flow.returns_failed}}},
          {"packets", packet_counts_json(ipt::count_packets(input.trace(), progress))},
          {"gaps", std::move(gaps)},
          {"unsure", flow.unsure},
          {"implausible", findings.fatal_call ? fatal_call_json(*findings.fatal_call) : Json()},
          {"needs_dump", findings.needs_dump},
          {"pages_from_images", std::move(pages)},
          {"warnings", findings.warnings}};
}

}  // namespace etwlens::api
