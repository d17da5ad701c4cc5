#include "service/capture/waits/wait_probe.h"

#include <set>

#include <fmt/core.h>

#include "decoder/dump/tasks.h"
#include "decoder/waits/chains.h"

namespace etwlens::capture {
namespace {

constexpr auto kUseStoredWaits = "Import a kernel dump, or a trace with the source alpc, and GET /traces/{id}/waits.";
constexpr uint32_t kLastKernelPid = 4;

struct AskedChain {
  Status status{};
  std::vector<WaitNode> nodes;
  bool is_cycle = false;
};

std::vector<AskedChain> ask_windows(WaitApi& table, const std::vector<uint32_t>& tids) {
  KernelHandle session = 0;
  const Status status = table.open_session(session);
  if (status == Status::kNotSupported || status == Status::kNotImplemented) {
    throw Error(ErrorCode::kUnsupported, "This system has no Wait Chain Traversal; Wine, for one, lacks it.",
                kUseStoredWaits);
  }
  if (status != Status::kSuccess) throw windows_failure("begin Wait Chain Traversal", status);
  std::vector<AskedChain> chains;
  for (const uint32_t tid : tids) {
    AskedChain& chain = chains.emplace_back();
    chain.status = table.wait_chain(session, tid, chain.nodes, chain.is_cycle);
  }
  table.close_session(session);
  return chains;
}

waits::Kind kind_of_node(WaitNode::Type type) {
  switch (type) {
    case WaitNode::Type::kCriticalSection: return waits::Kind::kCriticalSection;
    case WaitNode::Type::kSendMessage: return waits::Kind::kSendMessage;
    case WaitNode::Type::kMutex: return waits::Kind::kMutex;
    case WaitNode::Type::kAlpc: return waits::Kind::kAlpc;
    case WaitNode::Type::kCom:
    case WaitNode::Type::kComActivation: return waits::Kind::kCom;
    case WaitNode::Type::kThreadWait: return waits::Kind::kThread;
    case WaitNode::Type::kProcessWait: return waits::Kind::kProcess;
    default: return waits::Kind::kOther;
  }
}

// Joins the chains of single threads into one scene.
class Traversal {
 public:
  explicit Traversal(WaitApi& table) : table_(table) {
    std::vector<ListedProcess> processes;
    if (const NtStatus status = table.list_processes(processes); status != NtStatus::kSuccess) {
      throw windows_failure("list the threads", status);
    }
    scene_.lists_all_threads = true;
    for (const ListedProcess& process : processes) {
      scene_.processes[process.pid] = {process.name, process.parent_pid};
      for (const ListedThread& listed : process.threads) list(process.pid, listed);
    }
  }

  // Throws kNotFound.
  void begin_at(std::optional<uint32_t> pid) {
    if (pid && !scene_.processes.contains(*pid)) {
      throw Error(ErrorCode::kNotFound, fmt::format("No running process has the pid {}.", *pid),
                  "Take the pid from `tasklist`, or leave it out.");
    }
    for (const auto& [its_pid, process] : scene_.processes) {
      if (its_pid == pid.value_or(its_pid)) reach(its_pid);
    }
  }

  std::optional<Target> next_process() {
    if (due_.empty()) return std::nullopt;
    const uint32_t pid = due_.extract(due_.begin()).value();
    return Target{.pid = pid, .name = scene_.processes.at(pid).name};
  }

  const std::vector<uint32_t>& blocked_in(uint32_t pid) { return blocked_[pid]; }
  void warn(std::string text) { scene_.warnings.push_back(std::move(text)); }

  void add(const AskedChain& chain) {
    const bool is_cut = chain.status == Status::kMoreData || chain.status == kTooManyThreads;
    if (chain.status != Status::kSuccess && !is_cut) {
      if (chain.status != kObjectNotFound) ++refused_;
      return;
    }
    const std::vector<WaitNode>& nodes = chain.nodes;
    for (size_t at = 0; at + 1 < nodes.size(); ++at) {
      if (nodes[at].type != WaitNode::Type::kThread || nodes[at].tid == 0) continue;
      const bool has_owner = at + 2 < nodes.size() && nodes[at + 2].type == WaitNode::Type::kThread;
      if (is_cut || chain.is_cycle) may_be_in_ring_.insert(nodes[at].tid);
      // The thread's own chain tells what was cut off.
      if (has_owner || !is_cut) add_wait(nodes[at], nodes[at + 1], has_owner ? nodes[at + 2] : WaitNode());
    }
  }

  waits::Scene finish() && {
    if (refused_ != 0) {
      warn(
          fmt::format("Windows would not tell what {} of the threads wait for: they are in protected processes, or "
                      "etwlens is not elevated.",
                      refused_));
    }
    for (const waits::Chain& chain : waits::find_chains(scene_)) {
      // Chains are taken one after another, so together they can show a ring that never was.
      for (const uint32_t tid : chain.ring) {
        if (!may_be_in_ring_.contains(tid)) scene_.waits.erase(tid);
      }
      for (const uint32_t tid : chain.waiters) scene_.threads.at(tid).name = table_.thread_name(tid);
      if (chain.tid) scene_.threads.at(*chain.tid).name = table_.thread_name(*chain.tid);
      if (chain.pid) scene_.processes.at(*chain.pid).is_debugged = table_.is_debugged(*chain.pid);
    }
    return std::move(scene_);
  }

 private:
  void list(uint32_t pid, const ListedThread& listed) {
    waits::Thread& thread = scene_.threads[listed.tid] = {.pid = pid, .state = listed.state};
    if (listed.state != dump::kThreadWaiting) return;
    thread.wait_reason = listed.wait_reason;
    if (thread.is_suspended() || listed.wait_reason == waits::kWrQueue || pid <= kLastKernelPid) return;
    blocked_[pid].push_back(listed.tid);
    waited_[listed.tid] = listed.waited;
  }

  void reach(uint32_t pid) {
    scene_.processes.try_emplace(pid);
    if (reached_.insert(pid).second) due_.insert(pid);
  }

  void add_wait(const WaitNode& waiter, const WaitNode& object, const WaitNode& owner) {
    waits::Wait& wait = scene_.waits[waiter.tid] = {.kind = kind_of_node(object.type),
                                                    .object = object.name,
                                                    .is_abandoned = object.status == WaitNode::kAbandoned};
    if (const auto found = waited_.find(waiter.tid); found != waited_.end()) wait.duration = found->second;
    for (const WaitNode* const node : {&waiter, &owner}) {
      if (node->pid != 0 || node->tid != 0) reach(node->pid);
      if (node->tid != 0) scene_.threads.try_emplace(node->tid, waits::Thread{node->pid});
    }
    if (owner.pid != 0) wait.holder_pid = owner.pid;
    if (owner.tid != 0) wait.holder_tid = owner.tid;
  }

  WaitApi& table_;
  waits::Scene scene_;
  std::map<uint32_t, std::vector<uint32_t>> blocked_;  // by process
  std::map<uint32_t, Nanos> waited_;                   // by thread
  std::set<uint32_t> reached_;
  std::set<uint32_t> due_;
  std::set<uint32_t> may_be_in_ring_;
  size_t refused_ = 0;
};

}  // namespace

waits::Scene WaitProbe::traverse(std::optional<uint32_t> pid, Progress& progress) {
  const ProbeTables& system = require_windows(system_, "Wait Chain Traversal", kUseStoredWaits);
  system.machine.enable_privilege(kDebugPrivilege);  // without it, the account's own processes still answer
  ask_windows(*table_, {});                          // throws where there is no traversal
  Traversal traversal(*table_);
  traversal.begin_at(pid);
  size_t unanswered = 0;
  while (const std::optional<Target> target = traversal.next_process()) {
    const std::vector<uint32_t>& tids = traversal.blocked_in(target->pid);
    if (tids.empty() || target->pid == system.processes.own_pid()) continue;
    if (unanswered == kMaxUnansweredProcesses) {
      traversal.warn("The remaining processes were not asked. Name one with pid.");
      break;
    }
    try {
      const auto ask = [table = table_, tids](const ProbeTables&) { return ask_windows(*table, tids); };
      for (const AskedChain& chain : calls_.run(*target, deadline_, progress, ask)) traversal.add(chain);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDeadline) throw;
      traversal.warn(fmt::format("{} Its waits are missing.", error.detail()));
      ++unanswered;
    }
  }
  return std::move(traversal).finish();
}

}  // namespace etwlens::capture
