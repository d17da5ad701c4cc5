#include "decoder/ipt/shared_code.h"

#include <algorithm>

#include "decoder/ipt/packet_reader.h"
#include "decoder/ipt/touched_modules.h"

namespace etwlens::ipt {
namespace {

// The wrong way contradicts the trace within a few branches of the first import, so a trial starts small.
constexpr size_t kFirstTrialBytes = 512;
constexpr size_t kTrialGrowth = 8;

}  // namespace

std::string_view optimization_name(ImportOptimization optimization) {
  if (optimization == ImportOptimization::kEither) return "either";
  return optimization == ImportOptimization::kOn ? "on" : "off";
}

ImportOptimization OptimizationTrial::verdict() const {
  using enum ImportOptimization;
  if (on.contradictions != off.contradictions) return on.contradictions < off.contradictions ? kOn : kOff;
  if (on.instructions != off.instructions) return on.instructions > off.instructions ? kOn : kOff;
  return kEither;
}

SharedCode::SharedCode(const AddressSpace& space, std::shared_ptr<BlockStore> plain_blocks)
    : plain_(space), optimized_(space), plain_blocks_(plain_, std::move(plain_blocks)), optimized_blocks_(optimized_) {
  optimized_.optimize_imports();
}

std::optional<OptimizationTrial> SharedCode::try_both_ways(Bytes trace, Progress& progress) {
  if (!plain_.may_have_import_sites() || !touches_kernel_space(trace)) return std::nullopt;
  trace = trace.subspan(find_start(trace));
  for (size_t size = kFirstTrialBytes;; size *= kTrialGrowth) {
    const Bytes start = trace.first(std::min(size, trace.size()));
    const OptimizationTrial trial{start.size(), try_one_way(start, ImportOptimization::kOn, progress),
                                  try_one_way(start, ImportOptimization::kOff, progress)};
    const bool only_one_fits = (trial.on.contradictions == 0) != (trial.off.contradictions == 0);
    if (only_one_fits || start.size() == trace.size()) return trial;
  }
}

OptimizationTrial::Outcome SharedCode::try_one_way(Bytes trace, ImportOptimization optimization, Progress& progress) {
  PathSink no_path;
  const FlowSummary flow = decode_flow(trace, blocks(optimization), no_path, progress);
  const auto contradictions = std::ranges::count_if(flow.gaps, is_contradiction, &Gap::reason);
  return {flow.instructions, static_cast<uint64_t>(contradictions)};
}

}  // namespace etwlens::ipt
