#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "decoder/ipt/code/address_space.h"
#include "decoder/ipt/flow/flow.h"

namespace etwlens::ipt {

// A branch that Windows may have rewritten in a way that the file does not tell.
struct DoubtfulBranch {
  enum class Kind : uint8_t { kRetpoline, kOverride };

  Kind kind = Kind::kRetpoline;
  uint64_t address = 0;
};

// The path enters a function from which the machine does not come back.
struct FatalCall {
  std::string_view function;
  uint64_t address = 0;
  uint64_t instruction = 0;  // how many came before it
};

// Which code a path rests on, and what casts doubt on it.
struct PathReview {
  std::set<uint64_t> image_pages;        // the pages whose code came from a PE file
  std::set<uint64_t> overrides;          // the branches passed whose target depends on the processor's features
  std::set<std::string> damaged_tables;  // the modules whose dynamic relocations cannot be read
  std::optional<FatalCall> fatal_call;
  // For each listed gap, the doubtful branch at it or shortly before it.
  std::vector<std::optional<DoubtfulBranch>> before_gaps;
};

// False if a review can find nothing of note, so that the pass over the path may be saved.
bool needs_review(const AddressSpace& space);

class PathReviewer final : public PathSink {
 public:
  explicit PathReviewer(const AddressSpace& space);

  void on_blocks(std::span<const Block* const> blocks) override;
  void on_gap(const Gap& gap) override;

  PathReview take() && { return std::move(review_); }

 private:
  struct Seen {
    const Block* block = nullptr;
    std::optional<DoubtfulBranch::Kind> doubt;
  };

  Seen examine(const Block& block);
  void look_for_fatal_call(const CodeImage& image, uint64_t base, uint64_t address);
  std::optional<DoubtfulBranch::Kind> doubt_about(uint64_t address, uint64_t size) const;

  const AddressSpace& space_;
  PathReview review_;
  std::vector<Seen> seen_;  // by a hash of the block, so that a loop's blocks are examined once
  uint64_t instructions_ = 0;
  std::optional<DoubtfulBranch> last_doubt_;
  uint64_t last_doubt_instruction_ = 0;
};

}  // namespace etwlens::ipt
