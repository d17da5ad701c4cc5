#include "api/routes/ipt/streams.h"

#include <algorithm>

#include <fmt/core.h>

#include "api/export/chrome_trace.h"
#include "api/printable.h"
#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "decoder/ipt/packets/packet_listing.h"
#include "storage/queries/ipt/findings.h"

namespace etwlens::api {
namespace {

constexpr size_t kMaxPrintedIptGaps = 10;
// Deeper rows give their depth as a number.
constexpr int32_t kMaxIptIndent = 40;

std::string ipt_symbol(const storage::Frame& frame) {
  return frame.module.empty() ? hex_address(frame.address) : frame.symbol();
}

std::string ipt_source_line(const storage::Frame& frame) {
  return frame.line == 0 ? "" : fmt::format("{}:{}", base_name(frame.file), frame.line);
}

// With the functions inlined there, outermost first.
std::string ipt_source_place(const storage::Frame& frame) {
  std::string place = ipt_source_line(frame);
  for (size_t index = frame.inlined.size(); index-- > 0;) {
    const storage::InlinedCall& call = frame.inlined[index];
    place += fmt::format(" > {} {}:{}", call.function, base_name(call.file), call.line);
  }
  return place;
}

std::string ipt_node_name(const storage::IptInput& input, const storage::IptCalls& calls, const ipt::CallNode& node) {
  const storage::Frame frame = input.frame_at(node.target);
  if (node.via == ipt::Via::kGap) {
    const std::string_view reason = ipt_gap_reason(input, calls, node).value_or("not decoded");
    return node.target == 0 ? std::string(reason) : fmt::format("{} at {}", reason, ipt_symbol(frame));
  }
  return frame.module.empty() ? hex_address(node.target) : frame.qualified_function();
}

std::string ipt_row_text(const storage::IptInput& input, const storage::IptCalls& calls, const ipt::CallRow& row) {
  const ipt::CallNode& node = calls.tree[row.node];
  std::string text = node.via == ipt::Via::kCall ? "" : fmt::format("[{}] ", ipt::via_name(node.via));
  text += ipt_node_name(input, calls, node);
  if (row.repeats > 1) text += fmt::format("  x{}", row.repeats);
  if (row.is_cut) text += fmt::format("  (+{} inside)", node.descendants);
  const std::string site = node.site != 0 ? ipt_source_line(input.frame_at(node.site)) : "";
  if (!site.empty()) text += fmt::format("  from {}", site);
  return printable(text);
}

std::string ipt_time_columns(std::optional<Nanos> before_end, std::optional<Nanos> duration) {
  if (!before_end) return "";
  return fmt::format("{:>10}  {:>10}  ", readable_duration(*before_end),
                     duration > 0 ? readable_duration(*duration) : "");
}

std::string ipt_branch_note(const storage::IptInput& input, const ipt::ListedInstruction& instruction) {
  if (instruction.to) return fmt::format("  ; {}", ipt_symbol(input.frame_at(*instruction.to)));
  return instruction.taken == false ? "  ; not taken" : "";
}

}  // namespace

ipt::FlowSummary write_ipt_addresses(const IptStream& stream) {
  ipt::AddressWriter writer(ipt_window(stream.input, stream.options, stream.progress),
                            [&stream](std::string_view text) { stream.output.write(text); });
  ipt::FlowSummary flow = stream.input.decode(writer, stream.progress);
  writer.flush();
  return flow;
}

ipt::FlowSummary write_ipt_instructions(const IptStream& stream) {
  const storage::IptInput& input = stream.input;
  std::string last_place;
  ipt::InstructionLister lister(
      ipt_window(input, stream.options, stream.progress), [&](const ipt::ListedInstruction& each) {
        if (each.entry) stream.output.write(fmt::format("[{}]\n", ipt::entry_name(*each.entry)));
        const storage::Frame frame = input.frame_at(each.address);
        std::string place = ipt_source_place(frame);
        if (place != last_place && !place.empty()) stream.output.write(printable(place) + '\n');
        last_place = std::move(place);
        const std::string line = fmt::format("{:>8}  {:#x}  {:<32}  {}{}", each.index, each.address, frame.symbol(),
                                             ipt::disassemble(input.code(), each), ipt_branch_note(input, each));
        stream.output.write(printable(line) + '\n');
      });
  return input.decode(lister, stream.progress);
}

ipt::FlowSummary write_ipt_calls(const IptStream& stream) {
  storage::IptCalls calls = ipt_calls(stream.input, stream.options, stream.progress);
  const std::vector<ipt::CallRow> rows = call_rows(calls.tree, stream.options.folding);
  stream.output.write(fmt::format("{:>7}  {:>12}  {}  function\n", "node", "instructions",
                                  calls.flow.end_time ? "before end    duration  " : ""));
  for (const ipt::CallRow& row : rows) {
    stream.progress.check();
    const ipt::CallNode& node = calls.tree[row.node];
    const int32_t depth = node.depth - calls.tree[rows.front().node].depth;
    stream.output.write(
        fmt::format("{:>7}  {:>12}  {}{} {:{}}{}{}\n", row.node, node.instructions,
                    ipt_time_columns(calls.before_end(node), calls.duration(node)),
                    node.ending == ipt::Ending::kOpen ? '*' : ' ', "", 2 * std::min(depth, kMaxIptIndent),
                    depth > kMaxIptIndent ? fmt::format("({}) ", depth) : "", ipt_row_text(stream.input, calls, row)));
  }
  return std::move(calls.flow);
}

void write_ipt_packets(const IptStream& stream) {
  ipt::list_packets(stream.input.trace(), {}, stream.progress, [&stream](const ipt::ListedPacket& listed) {
    const std::string content = fmt::format("{:<10} {}", ipt::packet_name(listed.packet.type), describe(listed.packet));
    stream.output.write(fmt::format("{:>8}  {}\n", listed.offset, trim(content)));
  });
}

ipt::FlowSummary write_ipt_chrome_trace(const IptStream& stream) {
  constexpr ChromeTraceWriter::Track kTrack{1, 1};
  storage::IptCalls calls = ipt_calls(stream.input, stream.options, stream.progress);
  const std::vector<ipt::CallRow> rows =
      call_rows(calls.tree, {stream.options.folding.node, stream.options.folding.depth});
  const bool is_timed = calls.has_fine_times() && !stream.options.counts_instructions;
  ChromeTraceWriter trace(stream.output);
  trace.name_process(kTrack.pid, "Intel Processor Trace");
  trace.name_thread(kTrack, is_timed ? "Calls by time" : "Calls by instruction: 1 ns is 1 instruction");
  for (const ipt::CallRow& row : rows) {
    stream.progress.check();
    const ipt::CallNode& node = calls.tree[row.node];
    const auto first = static_cast<int64_t>(node.first);
    const auto instructions = static_cast<int64_t>(node.instructions);
    const std::string name = ipt_node_name(stream.input, calls, node);
    const Nanos from = is_timed ? node.began : first;
    if (node.via == ipt::Via::kGap) {
      trace.instant(kTrack, "gap", fmt::format("gap: {}", name), from);
      continue;
    }
    trace.slice(kTrack, ipt::via_name(node.via), name, {from, from + (is_timed ? *calls.duration(node) : instructions)},
                {{"node", int64_t{row.node}}, {"first_instruction", first}, {"instructions", instructions}});
  }
  trace.finish();
  return std::move(calls.flow);
}

std::string ipt_doubts_text(const storage::IptInput& input, const ipt::FlowSummary& flow, Progress& progress) {
  const storage::IptFindings findings = ipt_findings(input, flow, progress);
  std::string text;
  const auto add = [&text](const std::string& line) { text += printable(line) + '\n'; };
  for (const ipt::GapReport& report :
       std::span(findings.gaps).first(std::min(findings.gaps.size(), kMaxPrintedIptGaps))) {
    add(fmt::format("Gap after {} instructions: {} {}", report.gap.instruction, report.detail, report.remedy));
  }
  if (flow.gap_count > kMaxPrintedIptGaps)
    add(fmt::format("There are {} gaps in all. See the view summary.", flow.gap_count));
  std::ranges::for_each(findings.warnings, add);
  return text;
}

}  // namespace etwlens::api
