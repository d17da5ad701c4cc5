#include "decoder/waits/sentences.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "decoder/base/units.h"
#include "decoder/cpu/context_switch.h"

namespace etwlens::waits {
namespace {

constexpr size_t kMostNamedInSentence = 4;

// In the order of Kind.
constexpr auto kAwaitedThings =
    std::to_array<std::string_view>({"an ALPC reply", "a mutex", "a critical section", "a window's reply", "a COM call",
                                     "a thread's exit", "a process's exit", "an object"});

std::string process_label(const Scene& scene, uint32_t pid) {
  const std::string& name = scene.processes.at(pid).name;
  return name.empty() ? fmt::format("process {}", pid) : fmt::format("{} (pid {})", name, pid);
}

std::string thread_label(const Scene& scene, uint32_t tid) {
  const Thread& thread = scene.threads.at(tid);
  return fmt::format("thread {}{} of {}", tid, thread.name.empty() ? "" : fmt::format(" \"{}\"", thread.name),
                     process_label(scene, thread.pid));
}

std::string listed(const Scene& scene, const std::vector<uint32_t>& ids, std::string (*label)(const Scene&, uint32_t)) {
  const size_t named = std::min(ids.size(), kMostNamedInSentence);
  std::string text;
  for (size_t index = 0; index < named; ++index) {
    if (index > 0) text += index + 1 == ids.size() ? " and " : ", ";
    text += label(scene, ids[index]);
  }
  return named == ids.size() ? text : fmt::format("{} and {} more", text, ids.size() - named);
}

// A ring has stood only since its last wait began.
std::string describe_deadlock(const Scene& scene, const Chain& chain) {
  std::optional<Nanos> age = chain.longest_wait;
  for (const uint32_t tid : chain.ring) age = std::min(age, scene.waits.at(tid).duration);
  const size_t behind = chain.waiters.size() - chain.ring.size();
  return fmt::format("A deadlock{}: {} {}{}.", age ? fmt::format(", {} old", readable_duration(*age)) : "",
                     listed(scene, chain.ring, thread_label),
                     chain.ring.size() == 1 ? "waits for itself" : "wait for each other",
                     behind == 0 ? "" : fmt::format(", with {} more behind", behind));
}

std::string describe_end(const Scene& scene, const Chain& chain) {
  if (!chain.pid) return chain.cause == Cause::kExited ? "a thread that has exited" : "someone unknown";
  const std::string who = chain.tid ? thread_label(scene, *chain.tid) : process_label(scene, *chain.pid);
  switch (chain.cause) {
    case Cause::kDebugger:
      return fmt::format(
          "{}, which is suspended under a debugger{}", who,
          chain.debugger_pid ? fmt::format(", probably {}", process_label(scene, *chain.debugger_pid)) : "");
    case Cause::kSuspended: return fmt::format("{}, which is suspended", who);
    case Cause::kExited: return fmt::format("{}{} that has exited", chain.tid ? "" : "a thread of ", who);
    case Cause::kNoThread: return fmt::format("{}, where no thread is known to have the request", who);
    case Cause::kRunning: return fmt::format("{}, which is running", who);
    case Cause::kWaiting: {
      const std::optional<uint8_t> reason = scene.threads.at(chain.tid.value()).wait_reason;
      return fmt::format("{}, which waits for something without a known owner{}", who,
                         reason ? fmt::format(" ({})", cpu::wait_reason_name(*reason)) : "");
    }
    default: return fmt::format("{}, whose state is not known", who);
  }
}

}  // namespace

std::string describe_chain(const Scene& scene, const Chain& chain) {
  if (chain.cause == Cause::kDeadlock) return describe_deadlock(scene, chain);
  const std::string end = describe_end(scene, chain);
  const std::string time = chain.longest_wait ? readable_duration(*chain.longest_wait) : "";
  if (chain.waiters.size() > 1) {
    return fmt::format("{} threads are held up{}{} by {}.", chain.waiters.size(),
                       time.empty() ? "" : " for as long as ", time, end);
  }
  const uint32_t tid = chain.waiters.front();
  return fmt::format("T{} has waited {}{}for {}, held up by {}.", thread_label(scene, tid).substr(1), time,
                     time.empty() ? "" : " ", kAwaitedThings.at(static_cast<size_t>(scene.waits.at(tid).kind)), end);
}

std::string describe_process_cycle(const Scene& scene, const std::vector<uint32_t>& pids) {
  return fmt::format("Not a deadlock: {} wait for each other, but their threads form no ring.",
                     listed(scene, pids, process_label));
}

}  // namespace etwlens::waits
