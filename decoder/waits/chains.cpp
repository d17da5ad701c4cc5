#include "decoder/waits/chains.h"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "decoder/base/text.h"
#include "decoder/dump/tasks.h"

namespace etwlens::waits {
namespace {

// None is longer than the 14 characters that a kernel dump keeps.
constexpr auto kDebuggerNames = std::to_array<std::string_view>(
    {"cdb.exe", "ntsd.exe", "windbg.exe", "enghost.exe", "dbgsrv.exe", "devenv.exe", "msvsmon.exe", "vsdbg.exe",
     "procdump.exe", "procdump64.exe", "x32dbg.exe", "x64dbg.exe", "gdb.exe", "lldb.exe"});

class ChainFinder {
 public:
  explicit ChainFinder(const Scene& scene) : scene_(scene) {
    for (const auto& [tid, thread] : scene.threads) {
      // The thread that reports an event to a debugger is not suspended: it waits for the answer.
      const bool may_report = scene.processes.at(thread.pid).is_debugged == true && thread.wait_reason == kExecutive;
      (thread.is_suspended() || may_report ? with_stopped_thread_ : with_free_thread_).insert(thread.pid);
    }
    for (const auto& [pid, process] : scene.processes) {
      if (std::ranges::count(kDebuggerNames, to_lower_ascii(process.name)) != 0) debuggers_.insert(pid);
    }
  }

  std::vector<Chain> find() && {
    for (const auto& [tid, wait] : scene_.waits) follow(tid);
    return std::move(chains_);
  }

 private:
  static constexpr size_t kOnPath = SIZE_MAX;

  void follow(uint32_t first) {
    std::vector<uint32_t> path;
    std::optional<uint32_t> tid = first;
    while (tid && scene_.waits.contains(*tid) && chain_of_.try_emplace(*tid, kOnPath).second) {
      path.push_back(*tid);
      tid = scene_.waits.at(*tid).holder_tid;
    }
    if (path.empty()) return;
    size_t chain = 0;
    if (!tid) {
      chain = end_without_thread(scene_.waits.at(path.back()));
    } else if (!chain_of_.contains(*tid)) {
      chain = chain_of_[*tid] = add(end_at_thread(*tid));
    } else if (chain_of_.at(*tid) == kOnPath) {
      chain = close_ring(path, *tid);
    } else {
      chain = chain_of_.at(*tid);
    }
    for (; !path.empty(); path.pop_back()) join(chain, path.back());
  }

  size_t add(Chain chain) {
    chains_.push_back(std::move(chain));
    return chains_.size() - 1;
  }

  void join(size_t index, uint32_t tid) {
    Chain& chain = chains_[index];
    chain_of_[tid] = index;
    chain.waiters.push_back(tid);
    chain.longest_wait = std::max(chain.longest_wait, scene_.waits.at(tid).duration);
  }

  // Takes the ring off the path.
  size_t close_ring(std::vector<uint32_t>& path, uint32_t met_again) {
    const auto start = std::ranges::find(path, met_again);
    std::vector<uint32_t> ring(start, path.end());
    path.erase(start, path.end());
    std::ranges::rotate(ring, std::ranges::min_element(ring));
    const size_t index = add({.cause = Cause::kDeadlock, .ring = ring});
    for (const uint32_t tid : ring) join(index, tid);
    return index;
  }

  Chain end_at_thread(uint32_t tid) const {
    const Thread& thread = scene_.threads.at(tid);
    Chain chain{.tid = tid, .pid = thread.pid};
    if (thread.state == kTerminated) {
      chain.cause = Cause::kExited;
    } else if (thread.is_suspended() || is_stopped(thread.pid)) {
      mark_stopped(chain);
    } else if (thread.state) {
      chain.cause = thread.state == dump::kThreadWaiting ? Cause::kWaiting : Cause::kRunning;
    }
    return chain;
  }

  size_t end_without_thread(const Wait& wait) {
    Chain chain{.pid = wait.holder_pid};
    if (wait.is_abandoned) {
      chain.cause = Cause::kExited;
    } else if (chain.pid && is_stopped(*chain.pid)) {
      mark_stopped(chain);
    } else if (chain.pid) {
      chain.cause = wait.kind == Kind::kProcess ? Cause::kRunning : Cause::kNoThread;
    }
    if (!chain.pid) return add(std::move(chain));
    const auto [place, is_new] = process_ends_.try_emplace({*chain.pid, chain.cause}, chains_.size());
    if (is_new) add(std::move(chain));
    return place->second;
  }

  bool is_stopped(uint32_t pid) const {
    return scene_.processes.at(pid).is_frozen ||
           (scene_.lists_all_threads && with_stopped_thread_.contains(pid) && !with_free_thread_.contains(pid));
  }

  // The kernel does not note who debugs a process. Its parent is the likeliest, then the only debugger that runs.
  void mark_stopped(Chain& chain) const {
    const Process& process = scene_.processes.at(chain.pid.value());
    chain.cause = process.is_debugged == true ? Cause::kDebugger : Cause::kSuspended;
    if (chain.cause != Cause::kDebugger) return;
    if (process.parent_pid && debuggers_.contains(*process.parent_pid)) {
      chain.debugger_pid = process.parent_pid;
    } else if (debuggers_.size() == 1 && *debuggers_.begin() != chain.pid) {
      chain.debugger_pid = *debuggers_.begin();
    }
  }

  const Scene& scene_;
  std::set<uint32_t> with_stopped_thread_;
  std::set<uint32_t> with_free_thread_;
  std::set<uint32_t> debuggers_;
  std::vector<Chain> chains_;
  std::map<uint32_t, size_t> chain_of_;  // by thread
  std::map<std::pair<uint32_t, Cause>, size_t> process_ends_;
};

bool meets_filter(const Scene& scene, const Chain& chain, const ChainFilter& filter) {
  if (chain.longest_wait && *chain.longest_wait < filter.min_wait) return false;
  if (filter.tid && chain.tid != filter.tid && std::ranges::count(chain.waiters, *filter.tid) == 0) return false;
  return !filter.pid || chain.pid == filter.pid ||
         std::ranges::any_of(chain.waiters, [&](uint32_t tid) { return scene.threads.at(tid).pid == filter.pid; });
}

}  // namespace

std::vector<Chain> find_chains(const Scene& scene, const ChainFilter& filter) {
  std::vector<Chain> chains = ChainFinder(scene).find();
  std::erase_if(chains, [&](const Chain& chain) { return !meets_filter(scene, chain, filter); });
  std::ranges::stable_sort(chains, {}, [](const Chain& chain) {
    // From kNoThread on, the causes are those of a healthy machine too.
    return std::tuple(std::min(chain.cause, Cause::kNoThread), -std::ssize(chain.waiters),
                      -chain.longest_wait.value_or(0));
  });
  return chains;
}

}  // namespace etwlens::waits
