#include "service/capture/target/bounded_calls.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include <fmt/core.h>

namespace etwlens::capture {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kCallCheckInterval{20};

[[noreturn]] void throw_unresponsive(const Target& target) {
  throw Error(ErrorCode::kDeadline, fmt::format("The process {} did not answer in time.", target.label()),
              "It may be suspended, stopped in a debugger, or deadlocked. Resume it or end it, and try again.");
}

}  // namespace

struct BoundedCalls::State {
  struct Call {
    uint64_t number = 0;
    SteadyClock::time_point due;
  };

  ProbeSystem system;
  std::mutex mutex;
  std::condition_variable call_ended;
  std::map<uint32_t, Call> running;  // by pid
  uint64_t calls_begun = 0;
};

BoundedCalls::BoundedCalls(ProbeSystem system) : state_(std::make_shared<State>()) {
  state_->system = std::move(system);
}

void BoundedCalls::run_and_wait(const Target& target, std::chrono::milliseconds allowed, const Progress& progress,
                                std::function<void(const ProbeTables&)> work) const {
  const SteadyClock::time_point due = SteadyClock::now() + allowed;
  std::map<uint32_t, State::Call>& running = state_->running;
  std::unique_lock lock(state_->mutex);
  // Behind a call that is overdue, this one fails at once.
  const auto wait_for = [&](const State::Call& call) {
    progress.check();
    if (SteadyClock::now() >= std::min(due, call.due)) throw_unresponsive(target);
    state_->call_ended.wait_for(lock, kCallCheckInterval);
  };

  while (running.contains(target.pid)) wait_for(running.at(target.pid));
  if (running.size() >= kMaxCallThreads) {
    throw Error(ErrorCode::kBusy, fmt::format("Calls to {} processes have not returned yet.", kMaxCallThreads),
                "Resume or end the processes that hang, and try again.");
  }
  const State::Call call{++state_->calls_begun, due};
  std::thread([state = state_, pid = target.pid, work = std::move(work)] {
    work(*state->system);
    const std::lock_guard ending(state->mutex);
    state->running.erase(pid);
    state->call_ended.notify_all();
  }).detach();
  running[target.pid] = call;
  while (running.contains(target.pid) && running.at(target.pid).number == call.number) wait_for(call);
}

}  // namespace etwlens::capture
