#pragma once

#include <optional>

#include "decoder/ipt/code/address_space.h"
#include "decoder/ipt/flow/flow.h"

namespace etwlens::ipt {

// kEither: the trace contradicts neither way.
enum class ImportOptimization : uint8_t { kOff, kOn, kEither };

// "off", "on" or "either".
std::string_view optimization_name(ImportOptimization optimization);

// How the start of a trace decodes with import optimization and without.
struct OptimizationTrial {
  struct Outcome {
    uint64_t instructions = 0;
    uint64_t contradictions = 0;
  };

  size_t bytes = 0;  // as many as it took to tell
  Outcome on;
  Outcome off;

  ImportOptimization verdict() const;
  // Both ways fit, but their paths differ: the images of all the imports passed are missing.
  bool is_undecided() const { return verdict() == ImportOptimization::kEither && on.instructions != off.instructions; }
};

// Whether the gap shows that the code is not what ran.
constexpr bool is_contradiction(GapReason reason) {
  return reason == GapReason::kMismatch || reason == GapReason::kFailedReturn ||
         reason == GapReason::kInvalidInstruction || reason == GapReason::kEndlessLoop;
}

// One address space, as in the files and as import optimization leaves it, with the blocks decoded so far of each.
// Any number of traces and threads may use it at once.
class SharedCode {
 public:
  // `plain_blocks` may hold blocks of the same files from earlier use. Optimized blocks cannot be kept like that, as
  // how an import is bound depends on which other images are at hand.
  explicit SharedCode(const AddressSpace& space,
                      std::shared_ptr<BlockStore> plain_blocks = std::make_shared<BlockStore>());
  SharedCode(const SharedCode&) = delete;
  SharedCode& operator=(const SharedCode&) = delete;

  const AddressSpace& space(ImportOptimization optimization) const {
    return optimization == ImportOptimization::kOn ? optimized_ : plain_;
  }
  BlockCache& blocks(ImportOptimization optimization) {
    return optimization == ImportOptimization::kOn ? optimized_blocks_ : plain_blocks_;
  }

  // Nothing if the two ways cannot differ for this trace.
  std::optional<OptimizationTrial> try_both_ways(Bytes trace, Progress& progress);

 private:
  OptimizationTrial::Outcome try_one_way(Bytes trace, ImportOptimization optimization, Progress& progress);
  void weigh_imports(Bytes trace, OptimizationTrial& trial, Progress& progress);

  AddressSpace plain_;
  AddressSpace optimized_;
  BlockCache plain_blocks_;
  BlockCache optimized_blocks_;
};

}  // namespace etwlens::ipt
