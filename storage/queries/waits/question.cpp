#include "storage/queries/waits/question.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/waits/dumped.h"
#include "decoder/waits/sentences.h"
#include "storage/queries/waits/scene.h"

namespace etwlens::storage {
namespace {

// After this long, Windows calls a window hung.
constexpr Nanos kLongWait = 5 * kNanosPerSecond;
constexpr size_t kMostChainsFound = 5;
constexpr size_t kMostProcessCyclesFound = 2;

// To wait a long time for a thread or a process to exit is nothing odd.
bool has_long_request(const waits::Scene& scene, const waits::Chain& chain) {
  return std::ranges::any_of(chain.waiters, [&scene](uint32_t tid) {
    const waits::Wait& wait = scene.waits.at(tid);
    return wait.kind != waits::Kind::kThread && wait.kind != waits::Kind::kProcess && wait.duration >= kLongWait;
  });
}

std::optional<Finding> finding_of_chain(const waits::Scene& scene, const waits::Chain& chain) {
  const auto finding = [&](Severity severity, const char* kind) {
    return Finding{severity, kind, waits::describe_chain(scene, chain)};
  };
  if (chain.cause == waits::Cause::kDeadlock) return finding(Severity::kFault, "deadlock");
  if (chain.cause <= waits::Cause::kExited) return finding(Severity::kWarning, "stuck_wait_chain");
  if (has_long_request(scene, chain)) return finding(Severity::kNote, "long_wait");
  return std::nullopt;
}

std::vector<Finding> find_in_alpc(TraceReader& reader, TimeRange range) {
  range = range.within(reader.info().span());
  if (range.from == range.to) return {};
  const Nanos ts = range.to - 1;
  const waits::Scene scene = alpc_scene_at(reader, ts);
  std::vector<Finding> findings = wait_findings(scene, waits::find_chains(scene));
  for (Finding& finding : findings) {
    finding.route = fmt::format("/traces/{}/waits?at={}ns", reader.info().id, std::max<Nanos>(ts, 0));
  }
  return findings;
}

}  // namespace

std::vector<Finding> wait_findings(const waits::Scene& scene, const std::vector<waits::Chain>& chains) {
  std::vector<Finding> findings;
  for (const waits::Chain& chain : chains) {
    if (findings.size() == kMostChainsFound) break;
    if (std::optional<Finding> finding = finding_of_chain(scene, chain)) findings.push_back(std::move(*finding));
  }
  std::vector<std::vector<uint32_t>> cycles = waits::find_process_cycles(scene, chains);
  cycles.resize(std::min(cycles.size(), kMostProcessCyclesFound));
  for (const std::vector<uint32_t>& pids : cycles) {
    findings.push_back({Severity::kNote, "process_cycle", waits::describe_process_cycle(scene, pids)});
  }
  return findings;
}

std::vector<Finding> dumped_wait_findings(const TraceReader& reader, const dump::Kernel& kernel,
                                          const dump::Tasks& tasks) {
  if (!waits::holds_waits(kernel.dump())) return {};
  const waits::Scene scene = waits::read_dumped_scene(kernel, tasks, reader.progress());
  std::vector<Finding> findings = wait_findings(scene, waits::find_chains(scene));
  for (Finding& finding : findings) finding.route = fmt::format("/traces/{}/waits", reader.info().id);
  return findings;
}

const Question kWaitChainQuestion{.name = "wait_chains",
                                  .text = "Who waits for whom, and is it a deadlock?",
                                  .route = "waits",
                                  .source = "alpc",
                                  .is_evidence = is_alpc_record,
                                  .find = find_in_alpc,
                                  .is_in_dump = waits::holds_waits};

}  // namespace etwlens::storage
