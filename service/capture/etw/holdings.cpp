#include "service/capture/etw/holdings.h"

#include <array>

#include <fmt/core.h>

#include "decoder/events/kernel_names.h"
#include "service/capture/etw/kernel_control.h"

namespace etwlens::etw {
namespace {

using capture::GroupMasks;

constexpr uint32_t kProfileFlag = 0x01000000;  // the older switch for timer samples
constexpr std::array kSamplingMasks = {kProfileFlag, events::masks::kSampledProfile, events::masks::kPmcProfile};
constexpr auto kSampledCounters = "sampled counters";

GroupMasks without_sampling(GroupMasks masks) {
  for (const uint32_t mask : kSamplingMasks) {
    masks.words[mask >> GroupMasks::kWordShift] &= ~(mask & GroupMasks::kFlagBits);
  }
  return masks;
}

Error held_by_another(std::string_view what) {
  return {ErrorCode::kConflict, fmt::format("Another session {}, and only one at a time can.", what),
          "Stop that session first. GET /api/v1/sessions lists them."};
}

}  // namespace

Holdings::~Holdings() {
  for (const MachineSettings::Setting setting : settings_) shared_.settings.release(setting);
  for (const std::string& name : claims_) shared_.claims.release(name);
}

std::string Holdings::logger_name(bool is_always_on) {
  if (is_always_on) {
    if (!try_claim(shared_.names.always_on)) throw held_by_another("is the always-on one");
    return shared_.names.always_on;
  }
  for (const std::string& name : shared_.names.numbered) {
    if (try_claim(name)) return name;
  }
  throw Error(ErrorCode::kBusy, fmt::format("{} live sessions run already, beside the always-on one.", kMaxSessions),
              "Stop one first. GET /api/v1/sessions lists them.");
}

std::string Holdings::heap_logger_name() {
  if (!try_claim(shared_.names.heap)) throw held_by_another("records heap events");
  return shared_.names.heap;
}

GroupMasks Holdings::prepare_sampling(const capture::Plan& plan, capture::Sink& sink) {
  if (plan.exit_latency_percent) sample_exit_latency(*plan.exit_latency_percent, sink);
  const GroupMasks unsampled = without_sampling(plan.masks);
  if (unsampled == plan.masks && plan.pmc_counters.empty()) return plan.masks;
  if (shared_.system.machine.enable_privilege(kProfilePrivilege) != Status::kSuccess) {
    sink.warn(
        fmt::format("No CPU samples are recorded: this account lacks {}. Install etwlens as a service, or run "
                    "it from an elevated prompt.",
                    kProfilePrivilege));
    return unsampled;
  }
  if (plan.sampling_interval) hold_interval(ProfileInterval::kTimer, *plan.sampling_interval, "the timer", sink);
  if (!plan.pmc_sources.empty()) sample_counters(plan.pmc_sources, sink);
  return plan.masks;
}

bool Holdings::try_claim(const std::string& name) {
  if (!shared_.claims.try_claim(name)) return false;
  claims_.push_back(name);
  return true;
}

uint32_t Holdings::hold(MachineSettings::Setting setting, uint32_t value) {
  const uint32_t in_force = shared_.settings.hold(setting, value);
  settings_.push_back(setting);
  return in_force;
}

void Holdings::hold_interval(uint32_t source, uint32_t interval, const std::string& name, capture::Sink& sink) {
  const uint32_t in_force = hold(source, interval);
  if (in_force == interval) return;
  sink.warn(
      fmt::format("The sampling interval of {} is {} instead of {} ({}). It holds for the whole machine, and "
                  "Windows or an earlier session chose it.",
                  name, in_force, interval, source == ProfileInterval::kTimer ? "in 100 ns" : "in counts"));
}

// The machine has one list of them.
void Holdings::sample_counters(const std::vector<capture::PmcSource>& counters, capture::Sink& sink) {
  if (!try_claim(kSampledCounters)) throw held_by_another("samples hardware counters");
  std::vector<uint32_t> sources;
  for (const capture::PmcSource& counter : counters) {
    sources.push_back(find_profile_source(shared_.system.etw, counter.name));
    if (counter.interval) hold_interval(sources.back(), *counter.interval, counter.name, sink);
  }
  set_sampled_sources(shared_.system.etw, sources);
}

// The other power events are worth having without it.
void Holdings::sample_exit_latency(uint32_t percent, capture::Sink& sink) {
  try {
    sink.set_fact("exit_latency_percent", std::to_string(hold(MachineSettings::kExitLatency, percent)));
  } catch (const Error& error) {
    sink.warn(fmt::format("{} {}", error.detail(), error.remedy()));
  }
}

}  // namespace etwlens::etw
