#include <algorithm>
#include <set>

#include "decoder/waits/chains.h"

// Kosaraju's two searches for strongly connected components, without recursion.
namespace etwlens::waits {
namespace {

using ProcessLinks = std::map<uint32_t, std::set<uint32_t>>;

// Uses up the links that it follows. Appends each process when all that it leads to have been seen.
void search_from(uint32_t first, ProcessLinks& links, std::set<uint32_t>& seen, std::vector<uint32_t>& finished) {
  if (!seen.insert(first).second) return;
  for (std::vector<uint32_t> path = {first}; !path.empty();) {
    std::set<uint32_t>& onward = links[path.back()];
    if (onward.empty()) {
      finished.push_back(path.back());
      path.pop_back();
    } else if (const uint32_t next = onward.extract(onward.begin()).value(); seen.insert(next).second) {
      path.push_back(next);
    }
  }
}

}  // namespace

std::vector<std::vector<uint32_t>> find_process_cycles(const Scene& scene, const std::vector<Chain>& chains) {
  ProcessLinks forwards;
  ProcessLinks backwards;
  const auto link = [&](std::optional<uint32_t> from, std::optional<uint32_t> to) {
    if (!from || !to) return;
    forwards[*from].insert(*to);
    backwards[*to].insert(*from);
  };
  for (const Chain& chain : chains) {
    if (chain.cause == Cause::kDeadlock) continue;
    link(chain.pid, chain.debugger_pid);
    for (const uint32_t tid : chain.waiters) link(scene.threads.at(tid).pid, scene.waits.at(tid).holder_pid);
  }

  std::set<uint32_t> seen;
  std::vector<uint32_t> order;
  for (const auto& [pid, waiters] : backwards) search_from(pid, forwards, seen, order);
  seen.clear();
  std::vector<std::vector<uint32_t>> cycles;
  for (; !order.empty(); order.pop_back()) {
    std::vector<uint32_t> group;
    search_from(order.back(), backwards, seen, group);
    std::ranges::sort(group);
    if (group.size() > 1) cycles.push_back(std::move(group));
  }
  return cycles;
}

}  // namespace etwlens::waits
