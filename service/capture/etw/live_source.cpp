#include "service/capture/etw/live_source.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/events/providers.h"
#include "service/capture/etw/failures.h"
#include "service/capture/etw/kernel_control.h"
#include "service/capture/etw/provider_control.h"

namespace etwlens::etw {
namespace {

using capture::ProviderPlan;
using std::chrono::steady_clock;

Clock start_clock(MachineApi& machine) {
  return {.frequency = std::clamp<int64_t>(machine.counter_frequency(), 1, Clock::kMaxFrequency),
          .origin_raw = machine.counter()};
}

// System loggers are scarce, so a session of user providers takes none.
bool needs_system_logger(const capture::Plan& plan) {
  return plan.masks.any() || plan.rundowns != capture::Rundowns{};
}

}  // namespace

LiveSource::LiveSource(std::shared_ptr<SharedState> shared, capture::Plan plan, bool is_always_on)
    : shared_(std::move(shared)),
      plan_(std::move(plan)),
      is_always_on_(is_always_on),
      clock_(start_clock(shared_->system.machine)),
      start_(shared_->system.machine.wall_clock()) {}

RecordingInfo LiveSource::start(capture::Sink& sink) {
  sink_ = &sink;
  try {
    turn_on();
  } catch (...) {
    turn_off();
    throw;
  }
  MachineApi& machine = shared_->system.machine;
  return {.start = start_,
          .clocks = {clock_},
          .os_build = machine.os_build(),
          .cpus = machine.cpu_count(),
          .pointer_size = sizeof(void*)};
}

// The consumer runs before any event is switched on, so that it gets the whole rundown.
void LiveSource::turn_on() {
  holdings_.emplace(*shared_);
  const std::string name = holdings_->logger_name(is_always_on_);
  const std::string heap_name = plan_.heap_events ? holdings_->heap_logger_name() : "";
  masks_ = holdings_->prepare_sampling(plan_, *sink_);
  supplement_.emplace(shared_->system, shared_->options, *sink_, plan_.processor_trace.has_value());

  auto traced_pids = plan_.processor_trace ? plan_.processor_trace->pids : std::vector<uint32_t>{};
  auto relay = std::make_unique<Relay>(*sink_, clock_.origin_raw, std::move(traced_pids), &*supplement_);
  feeds_.push_back(std::make_unique<Feed>(start_logger(name), std::move(relay), *sink_));
  if (needs_system_logger(plan_)) turn_on_kernel_events();
  for (const ProviderPlan& provider : plan_.providers) {
    if (!provider.capture_state_only) enable_provider(feeds_.front()->logger(), provider);
  }
  if (plan_.heap_events) {
    auto logger = std::make_unique<Logger>(shared_->system.etw, heap_logger_spec(heap_name, *plan_.heap_events));
    relay = std::make_unique<Relay>(*sink_, clock_.origin_raw, std::vector<uint32_t>{}, nullptr);
    feeds_.push_back(std::make_unique<Feed>(std::move(logger), std::move(relay), *sink_));
  }
  note_facts();
  describe_machine();
  // Last, as its thread waits for room in the sink, and a start that fails would never make any.
  supplement_->start();
}

void LiveSource::turn_off() {
  feeds_.clear();
  supplement_.reset();
  holdings_.reset();
}

// A session takes one option word for good, so each guess gets a new session.
std::unique_ptr<Logger> LiveSource::start_logger(const std::string& name) {
  const LoggerSpec spec{.name = name, .buffers = plan_.buffers, .is_system = needs_system_logger(plan_)};
  if (!plan_.processor_trace) return std::make_unique<Logger>(shared_->system.etw, spec);
  NtStatus status = NtStatus::kInvalidParameter;
  for (const uint64_t option : plan_.processor_trace->options) {
    auto logger = std::make_unique<Logger>(shared_->system.etw, spec);
    status = start_processor_trace(*logger, option, plan_.processor_trace->triggers);
    if (status == NtStatus::kSuccess) {
      sink_->set_fact("ipt_option", hex_address(option));
      return logger;
    }
    if (status != NtStatus::kInvalidParameter && status != NtStatus::kNotSupported) break;
  }
  throw processor_trace_failure(status);
}

void LiveSource::turn_on_kernel_events() const {
  const Logger& logger = feeds_.front()->logger();
  if (!plan_.stacks.empty()) set_stacks(logger, plan_.stacks);
  if (!plan_.pmc_counters.empty()) {
    std::vector<uint32_t> sources;
    sources.reserve(plan_.pmc_counters.size());
    for (const std::string& name : plan_.pmc_counters) sources.push_back(find_profile_source(logger.api(), name));
    set_counters(logger, sources, plan_.pmc_events);
  }
  set_masks(logger, masks_);
}

// No event tells whether the kernel has rewritten drivers' calls, which decoding a processor trace must know.
void LiveSource::note_facts() const {
  std::array<uint8_t, 8> reply{};
  if (shared_->system.machine.query_system_information(kSpeculationControl, reply) != NtStatus::kSuccess) return;
  const auto flags = load<uint32_t>(reply.data());
  sink_->set_fact("import_optimization", (flags & kImportOptimizationOn) != 0 ? "on" : "off");
  sink_->set_fact("retpoline", (flags & kRetpolineOn) != 0 ? "on" : "off");
}

void LiveSource::describe_machine() const {
  run_down_machine(feeds_.front()->logger(), masks_, plan_.rundowns);
  for (const ProviderPlan& provider : plan_.providers) {
    if (provider.capture_state_at_start) ask_for_state(provider, *provider.capture_state_at_start);
  }
}

void LiveSource::ask_for_state(const ProviderPlan& provider, uint64_t keywords) const {
  const Status status = capture_state(feeds_.front()->logger(), provider, keywords);
  if (status == Status::kSuccess) return;
  sink_->warn(fmt::format("{} did not give its state ({}), so its rundown events are missing.", provider.name,
                          describe(status)));
}

void LiveSource::ask_for_last_states(Deadline deadline) const {
  if (!feeds_.front()->logger().is_running()) return;
  try {
    for (const ProviderPlan& provider : plan_.providers) {
      if (!provider.capture_state_at_stop || steady_clock::now() >= deadline) continue;
      ask_for_state(provider, *provider.capture_state_at_stop);
    }
  } catch (const Error& error) {
    sink_->warn(error.detail());
  }
}

void LiveSource::stop() {
  if (feeds_.empty()) return;
  const std::chrono::milliseconds allowed = shared_->options.drain_deadline;
  const Deadline deadline = steady_clock::now() + allowed;
  ask_for_last_states(deadline - allowed / 2);
  for (const auto& feed : feeds_) feed->stop();
  for (const auto& feed : feeds_) {
    if (feed->drain(deadline)) continue;
    sink_->warn(fmt::format("Windows was still delivering events {} ms after the stop, so the last ones are missing.",
                            allowed.count()));
    sink_->note_kernel_loss(0, 1);
  }
  feeds_.clear();
  supplement_->finish(steady_clock::now() + allowed);
  turn_off();
}

Nanos LiveSource::now() const {
  return clock_.to_nanos(shared_->system.machine.counter());
}

void LiveSource::poll() {
  for (const auto& feed : feeds_) feed->report_losses();
}

void LiveSource::request_rundowns() {
  if (feeds_.empty() || !feeds_.front()->logger().is_running()) return;
  supplement_->repeat();
  note_facts();
  run_down_processes(feeds_.front()->logger(), masks_);
  describe_machine();
}

void LiveSource::trigger_heap_snapshot(uint32_t pid) {
  const auto provider = std::ranges::find(plan_.providers, providers::kHeapSnapshot, &ProviderPlan::guid);
  if (provider == plan_.providers.end()) {
    Source::trigger_heap_snapshot(pid);
    return;
  }
  constexpr std::string_view kAction = "ask for a heap snapshot";
  if (feeds_.empty() || !feeds_.front()->logger().is_running()) throw call_failure(Status::kNoSuchSession, kAction);
  check(capture_state(feeds_.front()->logger(), *provider, 0, pid), kAction);
}

}  // namespace etwlens::etw
