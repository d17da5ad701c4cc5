#include "decoder/ipt/flow/shared_code.h"

#include <algorithm>
#include <utility>

#include "decoder/ipt/code/import_optimization.h"
#include "decoder/ipt/code/touched_modules.h"
#include "decoder/ipt/packets/packet_reader.h"

namespace etwlens::ipt {
namespace {

// The wrong way contradicts the trace within a few branches of the first import, so a trial starts small.
constexpr size_t kFirstTrialBytes = 512;
constexpr size_t kTrialGrowth = 8;

// Follows a decode without import optimization, and looks at where its calls of imports arrive.
class ImportWitness final : public PathSink {
 public:
  explicit ImportWitness(const AddressSpace& space) : space_(space) {}

  uint64_t ran_as_in_file() const { return ran_as_in_file_; }
  uint64_t rewritten() const { return rewritten_; }

  void on_blocks(std::span<const Block* const> blocks) override {
    for (const Block* block : blocks) {
      arrive(block->address);
      if (block->branch == Branch::kIndirectCall || block->branch == Branch::kIndirectJump)
        branch_ = block->last_address();
    }
  }
  void on_halt(const Halt& halt) override { arrive(halt.address); }
  void on_gap(const Gap& gap) override { arrive(gap.reason == GapReason::kMissingCode ? gap.address : std::nullopt); }

 private:
  void arrive(std::optional<uint64_t> target) {
    const std::optional<uint64_t> branch = std::exchange(branch_, std::nullopt);
    if (!branch || !target) return;
    const ImportEvidence evidence = weigh_import_branch(space_, *branch, *target);
    if (evidence == ImportEvidence::kRanAsInFile) ++ran_as_in_file_;
    if (evidence == ImportEvidence::kRewritten) ++rewritten_;
  }

  const AddressSpace& space_;
  std::optional<uint64_t> branch_;
  uint64_t ran_as_in_file_ = 0;
  uint64_t rewritten_ = 0;
};

}  // namespace

std::string_view optimization_name(ImportOptimization optimization) {
  if (optimization == ImportOptimization::kEither) return "either";
  return optimization == ImportOptimization::kOn ? "on" : "off";
}

ImportOptimization OptimizationTrial::verdict() const {
  using enum ImportOptimization;
  if (on.contradictions != off.contradictions) return on.contradictions < off.contradictions ? kOn : kOff;
  if (on.contradictions == 0 || on.instructions == off.instructions) return kEither;
  return on.instructions > off.instructions ? kOn : kOff;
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
    OptimizationTrial trial{start.size(), try_one_way(start, ImportOptimization::kOn, progress),
                            try_one_way(start, ImportOptimization::kOff, progress)};
    const bool both_fit = trial.on.contradictions == 0 && trial.off.contradictions == 0;
    if (both_fit && trial.on.instructions != trial.off.instructions) weigh_imports(start, trial, progress);
    const bool only_one_fits = (trial.on.contradictions == 0) != (trial.off.contradictions == 0);
    if (only_one_fits || start.size() == trace.size()) return trial;
  }
}

// Missing images cut a path into pieces so short that the wrong way may never meet a packet that does not fit.
void SharedCode::weigh_imports(Bytes trace, OptimizationTrial& trial, Progress& progress) {
  ImportWitness witness(plain_);
  decode_flow(trace, plain_blocks_, witness, progress);
  trial.on.contradictions = witness.ran_as_in_file();
  trial.off.contradictions = witness.rewritten();
}

OptimizationTrial::Outcome SharedCode::try_one_way(Bytes trace, ImportOptimization optimization, Progress& progress) {
  PathSink no_path;
  const FlowSummary flow = decode_flow(trace, blocks(optimization), no_path, progress);
  const auto contradictions = std::ranges::count_if(flow.gaps, is_contradiction, &Gap::reason);
  return {flow.instructions, static_cast<uint64_t>(contradictions)};
}

}  // namespace etwlens::ipt
