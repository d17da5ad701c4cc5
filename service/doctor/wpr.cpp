#include <algorithm>
#include <map>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routing/spelling.h"
#include "decoder/base/text.h"
#include "decoder/etl/reader.h"
#include "decoder/events/providers.h"
#include "decoder/ipt/input/payload.h"
#include "service/capture/ipt_option.h"
#include "service/capture/plan/plan.h"
#include "service/doctor/checks.h"
#include "service/doctor/subject.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"

namespace etwlens::doctor {
namespace {

using api::Json;
using Counts = std::map<std::string, uint64_t>;

// With a name of its own, a recording that the user has running is left alone.
constexpr const char* kInstance = "etwlens-doctor";
constexpr std::chrono::minutes kWprPatience(3);
constexpr size_t kMaxOutputBytes = 600;
constexpr size_t kMaxListedKinds = 12;
// The two recordings are of different seconds, so a rare event may be in only one.
constexpr uint64_t kCommonCount = 50;
// What WPR adds to any file, whatever the profile.
constexpr std::array kFileOnly = {providers::kEventTrace,     providers::kConfig, providers::kImageId,
                                  providers::kSystemConfigEx, providers::kWinSat, providers::kEventMetadata};

class Wpr {
 public:
  explicit Wpr(const Environment& environment)
      : programs_(*environment.programs), path_(environment.system->machine.windows_folder() + "\\System32\\wpr.exe") {}

  void run(const std::vector<std::string>& arguments) const {
    std::string output;
    if (const uint32_t code = try_run(arguments, output); code != 0) {
      throw Error(ErrorCode::kInternal, fmt::format("wpr {} failed with {:#x}:{}", arguments.front(), code, output),
                  kReportAdvice);
    }
  }

  // It is no failure if nothing is being recorded.
  void cancel() const {
    std::string output;
    try_run(for_instance({"-cancel"}), output);
  }

  // WPR wants the name last.
  static std::vector<std::string> for_instance(std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"-instancename", kInstance});
    return arguments;
  }

 private:
  uint32_t try_run(const std::vector<std::string>& arguments, std::string& output) const {
    std::unique_ptr<Child> wpr;
    try {
      wpr = programs_.launch(path_, arguments, kWprPatience);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
      throw Error(ErrorCode::kUnsupported, "This Windows has no wpr.exe in System32.", "etwlens records without it.");
    }
    while (const std::optional<std::string> line = wpr->read_line()) {
      if (!line->empty() && output.size() < kMaxOutputBytes) output += ' ' + *line;
    }
    return wpr->exit_code();
  }

  ProgramApi& programs_;
  std::string path_;
};

// Returns the file.
std::string record_with_wpr(const Workbench& bench, const std::string& preset) {
  const std::string profile = os::join(bench.folder(), preset + ".wprp");
  std::string recording = os::join(bench.folder(), preset + ".etl");
  os::write_file_atomically(profile, as_bytes(capture::preset_as_wprp(preset).value()));
  const Wpr wpr(bench.environment());
  wpr.cancel();  // what a doctor that was killed has left
  const std::unique_ptr<Child> subject = bench.start_subject();
  const std::string pid = std::to_string(subject->pid());
  if (preset == "heap") wpr.run({"-snapshotconfig", "heap", "-pid", pid, "enable"});
  try {
    wpr.run(Wpr::for_instance({"-start", profile + '!' + preset, "-filemode", "-recordtempto", bench.folder()}));
    give_order(*subject, kOrderLeak);
    give_order(*subject, kOrderWork);
    if (preset == "heap") wpr.run(Wpr::for_instance({"-singlesnapshot", "heap", pid}));
    wpr.run(Wpr::for_instance({"-stop", recording}));
  } catch (const Error&) {
    wpr.cancel();
    throw;
  }
  return recording;
}

// Returns the trace's route.
std::string record_with_session(const Workbench& bench, const std::string& preset) {
  const std::unique_ptr<Child> subject = bench.start_subject();
  const std::string pid = std::to_string(subject->pid());
  api::NamedTexts request = {{"profile", preset}};
  if (preset == "heap") request.emplace_back("heap.pids", pid);
  return trace_route(bench.record(request, [&](const std::string& trace) {
    give_order(*subject, kOrderLeak);
    give_order(*subject, kOrderWork);
    if (preset == "heap") bench.call("POST", trace + "/heap/snapshots", {{"pid", pid}});
  }));
}

// Returns a sentence.
std::string learn_ipt_option(const Workbench& bench, const ByteSource& recording) {
  etl::Reader reader({{"WPR's recording", &recording}});
  while (const Event* const event = reader.next()) {
    if (!ipt::is_processor_trace(event->type)) continue;
    const std::optional<ipt::Payload> payload = ipt::Payload::parse(event->payload);
    if (!payload) continue;
    capture::keep_ipt_option(bench.environment().data_folder, payload->option);
    capture::keep_ipt_option(bench.folder(), payload->option);
    return fmt::format(" WPR's option word is {}, which sessions use from now on.", hex_address(payload->option));
  }
  return " WPR recorded no processor trace, so its option word is unknown.";
}

// By the provider's name and the event's. It deletes the trace.
Counts take_counts(const Workbench& bench, const std::string& trace) {
  const Json page = bench.call("GET", trace + "/event-types", {{"limit", "10000"}});
  bench.call("DELETE", trace);
  Counts counts;
  for (const Json& type : page.at("items")) {
    const auto provider = type.at("provider").get<std::string>();
    if (std::ranges::find(kFileOnly, Guid::parse(provider)) != kFileOnly.end()) continue;
    const Json& name = type.at("provider_name");
    counts[(name.is_null() ? provider : name.get<std::string>()) + '/' + type.at("name").get<std::string>()] +=
        type.at("count").get<uint64_t>();
  }
  return counts;
}

// A sentence on the kinds that `other` lacks, the commonest first; or nothing.
std::string only_in(std::string_view whose, const Counts& counts, const Counts& other) {
  std::multimap<uint64_t, std::string, std::greater<>> lacking;
  for (const auto& [kind, count] : counts) {
    if (!other.contains(kind)) lacking.emplace(count, kind);
  }
  std::vector<std::string> kinds;
  for (const auto& [count, kind] : lacking) {
    if (kinds.size() < kMaxListedKinds) kinds.push_back(fmt::format("{} ({})", kind, count));
  }
  if (lacking.size() > kinds.size()) kinds.push_back(fmt::format("{} more", lacking.size() - kinds.size()));
  return kinds.empty() ? "" : fmt::format(" Only in {}: {}.", whose, api::list_of(kinds, "and"));
}

Finding compare(const Counts& theirs, const Counts& ours) {
  size_t shared = 0;
  bool lacks_common_kind = false;
  for (const auto& [kind, count] : theirs) {
    shared += ours.count(kind);
    lacks_common_kind |= count >= kCommonCount && !ours.contains(kind);
  }
  const std::string detail = fmt::format("We recorded {} of WPR's {} kinds of event.{}{}", shared, theirs.size(),
                                         only_in("WPR's", theirs, ours), only_in("ours", ours, theirs));
  if (shared == 0) return {Verdict::kFailed, detail, kReportAdvice};
  return lacks_common_kind ? Finding{Verdict::kUnproven, detail, kReportAdvice} : Finding{Verdict::kPassed, detail};
}

}  // namespace

Finding compare_with_wpr(const Workbench& bench, const std::string& preset) {
  if (preset == "ipt") require_source(bench, "processor_trace");
  const os::InputFile recording(record_with_wpr(bench, preset));
  const std::string learned = preset == "ipt" ? learn_ipt_option(bench, recording) : "";
  Finding finding;
  try {
    const Json imported = bench.call("POST", "/traces", {{"name", "wpr-" + preset}}, &recording);
    const Counts theirs = take_counts(bench, "/traces/" + imported.at("id").get<std::string>());
    finding = compare(theirs, take_counts(bench, record_with_session(bench, preset)));
  } catch (const Error& error) {  // whatever its kind: WPR has shown that the machine can do it
    finding = {Verdict::kFailed, "WPR recorded the preset, but we failed. " + error.detail(), error.remedy()};
  }
  finding.detail += learned;
  return finding;
}

}  // namespace etwlens::doctor
