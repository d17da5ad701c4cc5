#include "service/doctor/doctor.h"

#include <algorithm>
#include <future>
#include <thread>

#include <fmt/core.h>

#include "api/routing/spelling.h"
#include "decoder/base/text.h"
#include "service/capture/etw/etw_source.h"
#include "service/capture/plan/plan.h"
#include "service/doctor/checks.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::doctor {
namespace {

constexpr std::chrono::minutes kOwnDeadline(2);  // for starting and stopping doctor's service
constexpr int kWprDeadlines = 5;
constexpr size_t kScratchNameBytes = 8;

struct Step {
  std::string name;
  std::function<Finding(const Workbench&)> check;
  int deadlines = 1;
};

// WPR comes before the IPT session, which uses the option word that it shows.
std::vector<Step> steps_with_etw(const std::string& only) {
  std::vector<Step> steps = {{"privileges", check_privileges}, {"logger", check_logger}};
  for (const capture::Description& source : capture::all_sources()) {
    const std::string name(source.name);
    if (name == "heap_snapshot" || name == "processor_trace") continue;
    steps.push_back({"source " + name, [name](const Workbench& bench) { return check_source(bench, name); }});
  }
  steps.insert(steps.end(), {{"heap leak by query", check_heap_query}, {"heap leak by session", check_heap_session}});
  for (const capture::Description& preset : capture::all_presets()) {
    const std::string name(preset.name);
    if (!capture::preset_as_wprp(name)) continue;
    steps.push_back(
        {"wpr " + name, [name](const Workbench& bench) { return compare_with_wpr(bench, name); }, kWprDeadlines});
  }
  steps.insert(steps.end(), {{"ipt loop by driver", check_ipt_loop}, {"ipt path by session", check_ipt_session}});
  steps.insert(steps.end(), {{"wait chains", check_wait_chains}, {"process dump", check_process_dump}});

  std::erase_if(steps, [&](const Step& step) { return !only.empty() && !contains_ignoring_case(step.name, only); });
  if (steps.empty()) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("No step's name has {} in it.", api::in_quotes(only)),
                "Give a word such as source, heap, ipt or wpr, or the name of a source.");
  }
  return steps;
}

Finding describe_machine(const Environment& environment) {
  if (environment.system == nullptr) return {Verdict::kPassed, "etwlens " ETWLENS_VERSION ", not on Windows."};
  etw::MachineApi& machine = environment.system->machine;
  return {Verdict::kPassed,
          fmt::format("etwlens {} on {} build {}, with {} processors that {} Intel PT.", ETWLENS_VERSION,
                      machine.is_wine() ? "Wine as Windows" : "Windows", machine.os_build(), machine.cpu_count(),
                      machine.has_processor_trace() ? "have" : "do not offer")};
}

// Why no session can be tried, if that is so.
std::optional<std::pair<Outcome, Error>> find_obstacle(const Environment& environment) {
  const bool is_windows = environment.system != nullptr && !environment.system->machine.is_wine();
  if (is_windows && !environment.is_elevated) {
    return {{Outcome::kNotElevated,
             Error(ErrorCode::kForbidden, "Trying the sources needs administrator rights.",
                   "Open PowerShell with \"Run as administrator\", and run `etwlens doctor` there.")}};
  }
  if (const std::optional<Error> error = etw::find_obstacle(environment.system)) return {{Outcome::kNoEtw, *error}};
  return std::nullopt;
}

// Gives each step a thread, which is left behind if it passes its deadline.
class Examiner {
 public:
  explicit Examiner(std::function<void(const Finding&)> on_finding) : on_finding_(std::move(on_finding)) {}

  // `work` owns what it uses.
  Verdict run(const std::string& name, std::chrono::milliseconds deadline, std::function<Finding()> work) {
    std::packaged_task<Finding()> task(std::move(work));
    std::future<Finding> result = task.get_future();
    std::thread thread(std::move(task));
    if (result.wait_for(deadline) == std::future_status::timeout) {
      thread.detach();
      examination_.has_abandoned_step = true;
      const double seconds = std::chrono::duration<double>(deadline).count();
      return note(name, {Verdict::kFailed, fmt::format("It did not finish in {} s.", seconds), kReportAdvice});
    }
    thread.join();
    return note(name, finding_from(result));
  }

  Verdict note(const std::string& name, Finding finding) {
    finding.name = name;
    on_finding_(examination_.findings.emplace_back(finding));
    return finding.verdict;
  }

  Examination conclude(Outcome unless_failed) {
    const bool has_failed = std::ranges::count(examination_.findings, Verdict::kFailed, &Finding::verdict) > 0;
    examination_.outcome = has_failed ? Outcome::kFailed : unless_failed;
    return examination_;
  }

 private:
  static Finding finding_from(std::future<Finding>& result) {
    try {
      return result.get();
    } catch (const Error& error) {
      const bool is_lacking = error.code() == ErrorCode::kUnsupported;
      return {is_lacking ? Verdict::kUnavailable : Verdict::kFailed, error.detail(), error.remedy()};
    } catch (const std::exception& fault) {
      return {Verdict::kFailed, fault.what(), kReportAdvice};
    }
  }

  std::function<void(const Finding&)> on_finding_;
  Examination examination_;
};

// Without sessions there is nothing to keep, so the data folder is left alone.
std::shared_ptr<Workbench> set_up(const Environment& environment, bool will_record) {
  if (will_record) os::create_private_folder(environment.data_folder);
  const std::string scratch = "etwlens-doctor-" + os::random_hex(kScratchNameBytes);
  return std::make_shared<Workbench>(
      environment, will_record ? work_folder(environment.data_folder) : os::join(os::system_temp_folder(), scratch));
}

}  // namespace

std::string work_folder(const std::string& data_folder) {
  return os::join(data_folder, "doctor");
}

Examination examine(const Environment& environment, const std::string& only,
                    const std::function<void(const Finding&)>& on_finding) {
  const std::vector<Step> steps = steps_with_etw(only);
  Examiner examiner(on_finding);
  examiner.note("machine", describe_machine(environment));
  const auto obstacle = find_obstacle(environment);

  const auto made = std::make_shared<std::shared_ptr<Workbench>>();
  const Verdict serving = examiner.run("store and API", kOwnDeadline, [made, environment, will_record = !obstacle] {
    *made = set_up(environment, will_record);
    return Finding{Verdict::kPassed, "A service of doctor's own started, and answers on 127.0.0.1."};
  });
  if (serving != Verdict::kPassed) return examiner.conclude(Outcome::kFailed);
  std::shared_ptr<Workbench> bench = std::move(*made);

  if (obstacle) {
    examiner.note("recording", {Verdict::kUnavailable,
                                obstacle->second.detail() + " No source, heap snapshot or processor trace was tried.",
                                obstacle->second.remedy()});
  } else {
    for (const Step& step : steps) {
      examiner.run(step.name, environment.step_deadline * step.deadlines,
                   [bench, check = step.check] { return check(*bench); });
    }
  }
  examiner.run("clean-up", kOwnDeadline, [last = std::move(bench)]() mutable {
    const bool has_stopped = last->stop_recording();
    last.reset();
    return has_stopped ? Finding{Verdict::kPassed, "No session of doctor's is left."}
                       : Finding{Verdict::kFailed, "A session was slow to stop.", kReportAdvice};
  });
  return examiner.conclude(obstacle ? obstacle->first : Outcome::kHealthy);
}

}  // namespace etwlens::doctor
