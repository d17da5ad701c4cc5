#include "service/capture/ipt/ipt_probe.h"

#include <fmt/core.h>

#include "api/log.h"
#include "service/base/background.h"
#include "service/capture/ipt/ring_trace.h"
#include "storage/names.h"

namespace etwlens::capture {
namespace {

using Filters = std::vector<api::IptFilter>;

Error not_traced(uint32_t pid) {
  return {ErrorCode::kNotFound, fmt::format("Process {} is not being traced by etwlens.", pid),
          fmt::format("Start with POST /api/v1/ipt/processes?pid={}.", pid)};
}

bool stop_in_driver(const BoundedCalls& calls, const Target& target, std::chrono::milliseconds allowed,
                    const Progress& progress) {
  return calls.run(target, allowed, progress,
                   [target](const ProbeTables& system) { return IptDriver(system).stop(target); });
}

}  // namespace

// A traced process, with the thread that filters its new threads.
class IptProbe::Tracing {
 public:
  Tracing(const IptProbe& probe, Target target, uint32_t buffer_kb)
      : probe_(probe), target_(std::move(target)), buffer_kb_(buffer_kb) {}

  const Target& target() const { return target_; }

  // BoundedCalls runs one call to a process at a time, which is all the locking that the tracer needs.
  template <typename Work>
  auto call(const Progress& progress, Work work) const {
    return probe_.calls_.run(
        target_, probe_.options_.call_deadline, progress,
        [held = held_, target = target_, buffer_kb = buffer_kb_, work = std::move(work)](const ProbeTables& system) {
          if (!held->tracer) held->tracer.emplace(system, target, buffer_kb);
          return work(*held->tracer);
        });
  }

  void note_filters(Filters filters) {
    const std::lock_guard lock(mutex_);
    filters_ = std::move(filters);
    problem_.clear();
    if (!filters_.empty() && !watcher_) watcher_.emplace([this](Background& self) { watch(self); });
  }

  api::TracedProcess describe() const {
    const std::lock_guard lock(mutex_);
    return {target_.pid, target_.name, buffer_kb_, filters_, problem_};
  }

 private:
  // An abandoned call shares it.
  struct Held {
    ProbeSystem system;
    std::optional<ProcessTracer> tracer;
  };

  void watch(Background& self) {
    while (self.sleep_for(probe_.options_.new_thread_interval) && !has_ended(*probe_.system_, target_)) {
      std::string problem;
      try {
        call(self.progress(), [](ProcessTracer& tracer) { tracer.filter_new_threads(); });
      } catch (const std::exception& error) {
        problem = error.what();
      }
      const std::lock_guard lock(mutex_);
      problem_ = std::move(problem);
    }
  }

  const IptProbe& probe_;
  Target target_;
  uint32_t buffer_kb_;
  std::shared_ptr<Held> held_ = std::make_shared<Held>(Held{probe_.system_, std::nullopt});
  mutable std::mutex mutex_;
  Filters filters_;
  std::string problem_;
  std::optional<Background> watcher_;
};

api::TracedProcess IptProbe::start(uint32_t pid, uint32_t buffer_kb, const Filters& filters, Progress& progress) {
  const auto tracing = std::make_shared<Tracing>(*this, find_target(require_ipt_driver(system_), pid), buffer_kb);
  if (running().size() >= kMaxTracedProcesses) {
    throw Error(ErrorCode::kTooLarge, fmt::format("etwlens traces at most {} processes.", kMaxTracedProcesses),
                "Stop one with DELETE /api/v1/ipt/processes/{pid}.");
  }
  const auto keep = [&] {
    const std::lock_guard lock(mutex_);
    by_pid_.try_emplace(pid, tracing);
  };
  try {
    tracing->note_filters(tracing->call(progress, [filters](ProcessTracer& tracer) { return tracer.start(filters); }));
  } catch (const Error& error) {
    // An abandoned call may yet succeed, and must then be stopped in the end.
    if (error.code() == ErrorCode::kDeadline || error.code() == ErrorCode::kCancelled) keep();
    throw;
  }
  const std::lock_guard lock(mutex_);
  by_pid_[pid] = tracing;
  return tracing->describe();
}

void IptProbe::stop(uint32_t pid, Progress& progress) {
  const Target target = find_target(require_ipt_driver(system_), pid);
  const bool was_traced = stop_in_driver(stops_, target, options_.call_deadline, progress);
  const std::lock_guard lock(mutex_);
  if (by_pid_.erase(pid) == 0 && !was_traced) throw not_traced(pid);
}

std::vector<api::TracedProcess> IptProbe::traced() {
  require_ipt_driver(system_);
  std::vector<api::TracedProcess> all;
  for (const std::shared_ptr<Tracing>& tracing : running()) all.push_back(tracing->describe());
  return all;
}

api::TracedProcess IptProbe::set_filters(uint32_t pid, const Filters& filters, Progress& progress) {
  const std::shared_ptr<Tracing> tracing = find(pid);
  tracing->note_filters(
      tracing->call(progress, [filters](ProcessTracer& tracer) { return tracer.set_filters(filters); }));
  return tracing->describe();
}

bool IptProbe::set_thread_tracing(uint32_t pid, uint32_t tid, bool on, Progress& progress) {
  return find(pid)->call(progress, [tid, on](ProcessTracer& tracer) { return tracer.set_thread_tracing(tid, on); });
}

storage::TraceInfo IptProbe::read(uint32_t pid, const std::optional<std::string>& name, Progress& progress) {
  if (name) storage::check_name(*name);
  const RingCapture capture = find(pid)->call(progress, [](ProcessTracer& tracer) { return tracer.read(); });
  return store_rings(store_, system_->machine, capture, name.value_or(fmt::format("ipt-{}", pid)), progress);
}

void IptProbe::stop_all() {
  // All at once, so that those that hang use up no one else's time.
  std::vector<std::future<bool>> stops;
  for (const std::shared_ptr<Tracing>& tracing : running()) {
    stops.push_back(std::async(std::launch::async, [this, target = tracing->target()] {
      return stop_in_driver(stops_, target, options_.stop_deadline, Progress());
    }));
  }
  for (std::future<bool>& stop : stops) {
    try {
      stop.get();
    } catch (const Error& error) {
      log::warning("A process may still be traced. " + error.detail());
    }
  }
  const std::lock_guard lock(mutex_);
  by_pid_.clear();
}

std::shared_ptr<IptProbe::Tracing> IptProbe::find(uint32_t pid) {
  require_ipt_driver(system_);
  const std::lock_guard lock(mutex_);
  const auto found = by_pid_.find(pid);
  if (found == by_pid_.end()) throw not_traced(pid);
  return found->second;
}

// It forgets the others.
std::vector<std::shared_ptr<IptProbe::Tracing>> IptProbe::running() {
  const std::lock_guard lock(mutex_);
  std::erase_if(by_pid_, [this](const auto& entry) { return has_ended(*system_, entry.second->target()); });
  std::vector<std::shared_ptr<Tracing>> all;
  all.reserve(by_pid_.size());
  for (const auto& [pid, tracing] : by_pid_) all.push_back(tracing);
  return all;
}

}  // namespace etwlens::capture
