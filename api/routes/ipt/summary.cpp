#include "api/routes/ipt/summary.h"

#include <nlohmann/json.hpp>

#include "decoder/base/text.h"
#include "decoder/ipt/gap_report.h"
#include "decoder/ipt/listing.h"

namespace etwlens::api {
namespace {

Schema gap_schema() {
  return schema::object({
      {"reason", schema::text(), "Such as missing_module or overflow."},
      {"address", schema::nullable(schema::address()), "The first one not decoded."},
      {"module", schema::nullable(schema::text()), "The module at that address."},
      {"key", schema::nullable(schema::text()), "The module's key in a symbol store."},
      {"instruction", schema::integer(), "How many instructions come before the gap."},
      {"offset", schema::integer(), "Of the first packet not used, in the unwrapped trace."},
      {"detail", schema::text(), "What happened."},
      {"remedy", schema::text(), "What would close the gap."},
  });
}

Json gap_json(const ipt::Gap& gap, const ipt::AddressSpace& code) {
  const ipt::GapReport report = ipt::report_gap(gap, code);
  const ipt::Module* const module = report.module;
  return {{"reason", report.reason},
          {"address", gap.address ? Json(hex_address(*gap.address)) : Json()},
          {"module", module != nullptr ? Json(module->name) : Json()},
          {"key", module != nullptr && !module->key.empty() ? Json(module->key) : Json()},
          {"instruction", gap.instruction},
          {"offset", gap.offset},
          {"detail", report.detail},
          {"remedy", report.remedy}};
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
      {"returns",
       schema::object({{"checked", schema::integer(), "Returns that matched a call."},
                       {"failed", schema::integer(), "Returns that show the code to be wrong."}}),
       "How well the code fits the trace."},
      {"packets", schema::map(schema::integer()), "Counts by type, such as tnt.8."},
      {"gaps", schema::array(gap_schema()), "Where the path is not known."},
      {"unsure", schema::boolean(), "The trace has no PSB, so the start of the path is guessed."},
      {"warnings", schema::array(schema::text()), "What else limits this answer."},
  };
}

Json ipt_summary(const storage::IptInput& input, const ipt::FlowSummary& flow, const Progress& progress) {
  Json gaps = Json::array();
  for (const ipt::Gap& gap : flow.gaps) gaps.push_back(gap_json(gap, input.code));
  return {{"instructions", flow.instructions},
          {"bytes", input.trace.size()},
          {"skipped_bytes", flow.skipped_bytes},
          {"returns", {{"checked", flow.returns_checked}, {"failed", flow.returns_failed}}},
          {"packets", packet_counts_json(ipt::count_packets(input.trace, progress))},
          {"gaps", std::move(gaps)},
          {"unsure", flow.unsure},
          {"warnings", ipt::warnings_about(input.trace, flow)}};
}

}  // namespace etwlens::api
