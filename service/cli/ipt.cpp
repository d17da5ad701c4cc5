#include "service/cli/ipt.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/printable.h"
#include "api/routes/ipt/summary.h"
#include "decoder/base/text.h"
#include "decoder/ipt/gap_report.h"
#include "decoder/ipt/listing.h"
#include "service/cli/ipt_source.h"
#include "storage/os/console.h"

namespace etwlens::cli {
namespace {

using storage::IptInput;

constexpr size_t kBatchSize = size_t{64} << 10;
constexpr size_t kMaxPrintedGaps = 10;
constexpr std::string_view kEventsView = "events";

class BatchedOutput {
 public:
  void add(std::string_view text) {
    text_ += text;
    if (text_.size() >= kBatchSize) flush();
  }
  void flush() { os::print(std::exchange(text_, {})); }

 private:
  std::string text_;
};

ipt::FlowSummary decode(const IptInput& input, ipt::PathSink& sink) {
  Progress progress;
  return input.decode(sink, progress);
}

// On the error stream, so that they show even when the path goes to a file.
void warn(const std::string& line) {
  os::print(api::printable(line) + '\n', os::Stream::kError);
}

void print_doubts(const IptInput& input, const ipt::FlowSummary& flow) {
  for (const ipt::Gap& gap : std::span(flow.gaps).first(std::min(flow.gaps.size(), kMaxPrintedGaps))) {
    const ipt::GapReport report = ipt::report_gap(gap, input.code());
    warn(fmt::format("Gap after {} instructions: {} {}", gap.instruction, report.detail, report.remedy));
  }
  if (flow.gap_count > kMaxPrintedGaps) {
    warn(fmt::format("There are {} gaps in all. See --view summary.", flow.gap_count));
  }
  for (const std::string& warning : ipt::warnings_about(input.trace(), flow)) warn(warning);
}

void print_summary(const IptInput& input) {
  ipt::PathSink no_path;
  Progress progress;
  const api::Json summary = api::ipt_summary(input, decode(input, no_path), progress);
  os::print(summary.dump(2, ' ', true, api::Json::error_handler_t::replace) + '\n');
}

void print_addresses(const IptInput& input) {
  ipt::AddressWriter writer([](std::string_view text) { os::print(text); });
  const ipt::FlowSummary flow = decode(input, writer);
  writer.flush();
  print_doubts(input, flow);
}

void print_instructions(const IptInput& input) {
  BatchedOutput output;
  ipt::InstructionLister lister({}, [&](const ipt::ListedInstruction& instruction) {
    if (instruction.entry) output.add(fmt::format("[{}]\n", ipt::entry_name(*instruction.entry)));
    const std::string symbol = api::printable(input.frame_at(instruction.address).symbol());
    output.add(
        fmt::format("{:#x}  {:<24}  {}\n", instruction.address, symbol, ipt::disassemble(input.code(), instruction)));
  });
  const ipt::FlowSummary flow = decode(input, lister);
  output.flush();
  print_doubts(input, flow);
}

void print_packets(const IptInput& input) {
  BatchedOutput output;
  ipt::list_packets(input.trace(), {}, Progress(), [&](const ipt::ListedPacket& listed) {
    const std::string content = fmt::format("{:<10} {}", ipt::packet_name(listed.packet.type), describe(listed.packet));
    output.add(fmt::format("{:>8}  {}\n", listed.offset, trim(content)));
  });
  output.flush();
}

struct View {
  std::string_view name;
  void (*print)(const IptInput&);
};

constexpr std::array<View, 4> kViews = {{{"summary", print_summary},
                                         {"addresses", print_addresses},
                                         {"instructions", print_instructions},
                                         {"packets", print_packets}}};

const View& find_view(const std::string& name) {
  const auto view = std::ranges::find(kViews, name, &View::name);
  if (view == kViews.end()) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("There is no view \"{}\".", name),
                "Choose summary, addresses, instructions, packets or events.");
  }
  return *view;
}

std::optional<storage::EventId> chosen_event(const Values& values) {
  if (!values.has("--event")) return std::nullopt;
  const std::optional<uint64_t> id = parse_unsigned(values.get("--event"));
  if (!id || *id > INT64_MAX) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("\"{}\" is not an event's id.", values.get("--event")),
                "List the events with --view events.");
  }
  return static_cast<storage::EventId>(*id);
}

ExitCode run_decode(const Values& values) {
  const std::string view_name = to_lower_ascii(values.find("--view").value_or("summary"));
  if (view_name == kEventsView) {
    os::print(list_ipt_events(values.get("FILE")));
    return ExitCode::kSuccess;
  }
  const View& view = find_view(view_name);
  std::vector<storage::GivenImage> images;
  for (const std::string& argument : values.all("--image")) images.push_back(read_image(argument));
  with_ipt_input(values.get("FILE"), chosen_event(values), images, view.print);
  return ExitCode::kSuccess;
}

}  // namespace

Command ipt_command() {
  Command decode_command = {
      .name = "decode",
      .summary = "Decode an Intel PT trace; no service is needed",
      .options = {{.name = "FILE",
                   .help = "A trace or a ProcessorTrace event's data, as bytes or hex, or an .etl file",
                   .required = true},
                  {"--image", "PATH@BASE", "A PE file or flat code; a PE file needs no base", Option::Arity::kMany},
                  {"--view", "VIEW", "summary (the default), addresses, instructions, packets or events"},
                  {"--event", "ID", "Which event of an .etl file; --view events lists them"}},
      .examples = {"etwlens ipt decode trace.pt --image code.bin@0x401000 --view instructions",
                   "etwlens ipt decode recording.etl --event 57 --image ntoskrnl.exe --image tcpip.sys"},
      .run = run_decode};
  return {.name = "ipt", .summary = "Work with Intel Processor Trace", .subcommands = {std::move(decode_command)}};
}

}  // namespace etwlens::cli
