#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include <nlohmann/json.hpp>

#include "api/routes/ipt/streams.h"
#include "api/routes/ipt/summary.h"
#include "service/cli/commands.h"
#include "service/cli/interruption.h"
#include "service/cli/ipt_source.h"
#include "service/cli/option_values.h"
#include "service/cli/symbol_options.h"
#include "storage/os/console.h"

namespace etwlens::cli {
namespace {

constexpr size_t kBatchSize = size_t{64} << 10;
constexpr std::string_view kEventsView = "events";

class BatchedOutput final : public api::Output {
 public:
  void write(std::string_view text) override {
    text_ += text;
    if (text_.size() >= kBatchSize) flush();
  }
  void flush() override { os::print(std::exchange(text_, {})); }

 private:
  std::string text_;
};

void print_ipt_summary(const api::IptStream& stream) {
  ipt::PathSink no_path;
  const api::Json summary =
      api::ipt_summary(stream.input, stream.input.decode(no_path, stream.progress), stream.progress);
  stream.output.write(summary.dump(2, ' ', true, api::Json::error_handler_t::replace) + '\n');
}

// Doubts go to the error stream, so that they show even when the path goes to a file.
template <ipt::FlowSummary (*Write)(const api::IptStream&)>
void print_with_doubts(const api::IptStream& stream) {
  const ipt::FlowSummary flow = Write(stream);
  stream.output.flush();
  os::print(api::ipt_doubts_text(stream.input, flow, stream.progress), os::Stream::kError);
}

struct View {
  std::string_view name;
  void (*print)(const api::IptStream&);
};

constexpr std::array<View, 6> kViews = {{{"summary", print_ipt_summary},
                                         {"calls", print_with_doubts<api::write_ipt_calls>},
                                         {"instructions", print_with_doubts<api::write_ipt_instructions>},
                                         {"addresses", print_with_doubts<api::write_ipt_addresses>},
                                         {"chrome", print_with_doubts<api::write_ipt_chrome_trace>},
                                         {"packets", api::write_ipt_packets}}};

std::string chosen_view_name(const Values& values) {
  if (values.has("--through") && !values.has("--view")) return std::string(kEventsView);
  std::vector<std::string> names;
  names.reserve(kViews.size() + 1);
  for (const View& view : kViews) names.emplace_back(view.name);
  names.emplace_back(kEventsView);
  return chosen_word(values, "--view", names);
}

storage::IptViewOptions chosen_ipt_view(const Values& values) {
  const auto small_number = [&](const std::string& option) {
    const std::optional<uint64_t> number = given_number(values, option, UINT32_MAX);
    return number ? std::optional(static_cast<uint32_t>(*number)) : std::nullopt;
  };
  return {.start = given_signed_number(values, "--start").value_or(0),
          .count = given_number(values, "--count"),
          .folding = {small_number("--node"), small_number("--depth"), !values.has("--unfolded")},
          .counts_instructions = values.has("--by-instruction")};
}

std::optional<storage::EventId> chosen_ipt_event(const Values& values) {
  const std::optional<uint64_t> id = given_number(values, "--event", std::numeric_limits<storage::EventId>::max());
  return id ? std::optional(static_cast<storage::EventId>(*id)) : std::nullopt;
}

std::optional<bool> chosen_import_optimization(const Values& values) {
  const std::string choice = chosen_word(values, "--import-optimization", {"auto", "on", "off"});
  return choice == "auto" ? std::nullopt : std::optional(choice == "on");
}

IptFiles chosen_ipt_files(const Values& values) {
  IptFiles files{.trace = values.get("FILE"),
                 .dump = values.find("--dump"),
                 .import_optimization = chosen_import_optimization(values)};
  std::vector<std::string> paths;
  for (const std::string& argument : values.all("--image")) {
    paths.push_back(files.images.emplace_back(parse_image_argument(argument)).name);
  }
  files.symbols = symbol_settings(values, paths);
  return files;
}

ExitCode run_decode(const Values& values) {
  const std::optional<std::string> through = values.find("--through");
  const std::string view_name = chosen_view_name(values);
  Progress& progress = interruptible_work();
  OpenIptFiles files(chosen_ipt_files(values), progress);
  if (view_name == kEventsView) {
    os::print(files.list_events(through));
    return ExitCode::kSuccess;
  }
  if (through) {
    throw Error(ErrorCode::kInvalidArgument, "--through narrows the list of events, and no other view.",
                "Leave out --view to list the events, and then choose one with --event ID.");
  }
  const View& view = *std::ranges::find(kViews, view_name, &View::name);
  storage::IptViewOptions options = chosen_ipt_view(values);
  const auto [input, clock] = files.input(chosen_ipt_event(values));
  options.clock = clock;
  BatchedOutput output;
  view.print({input, options, progress, output});
  output.flush();
  return ExitCode::kSuccess;
}

}  // namespace

Command ipt_command() {
  Command decode_command = {
      .name = "decode",
      .summary = "Decode an Intel PT trace",
      .options = with_symbol_options({
          {.name = "FILE",
           .help = "A trace or a ProcessorTrace event's data, as bytes or hex, or an .etl file",
           .required = true},
          {"--view", "VIEW", "summary (the default), calls, instructions, addresses, chrome, packets or events"},
          {"--event", "ID", "Which event of an .etl file; --view events lists them"},
          {"--through", "MODULE[!FUNCTION]", "List the events whose paths run this code"},
          {"--start", "N", "The first instruction to show; a negative one counts from the end"},
          {"--count", "N", "The most instructions to show"},
          {"--node", "ID", "Only this call, from --view calls"},
          {"--depth", "N", "The most levels of calls to show"},
          {"--unfolded", "", "A row for each of the calls that repeat", Option::Arity::kFlag},
          {"--by-instruction", "", "In --view chrome, count instructions instead of time", Option::Arity::kFlag},
          {"--image", "PATH@BASE", "A PE file or flat code; a PE file needs no base", Option::Arity::kMany},
          {"--dump", "FILE", "A minidump or kernel dump that holds the code"},
          {"--import-optimization", "MODE", "auto (the default), on or off"},
      }),
      .examples = {"etwlens ipt decode recording.etl --microsoft-symbols --through tcpip.sys",
                   "etwlens ipt decode recording.etl --microsoft-symbols --event 57 --view calls --depth 3",
                   "etwlens ipt decode event.hex --dump memory.dmp --view instructions --start -200",
                   "etwlens ipt decode trace.pt --image code.bin@0x401000 --view instructions"},
      .run = run_decode};
  return {.name = "ipt", .summary = "Decode Intel Processor Trace", .subcommands = {std::move(decode_command)}};
}

}  // namespace etwlens::cli
