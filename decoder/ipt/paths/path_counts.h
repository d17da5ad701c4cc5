#pragma once

#include <unordered_map>

#include "decoder/base/hash.h"
#include "decoder/ipt/paths/transfers.h"

// How often each part of the code ran in one path.
namespace etwlens::ipt {

class BlockCounter final : public PathSink {
 public:
  struct Count {
    uint64_t runs = 0;
    uint64_t instructions = 0;
  };
  using Counts = std::unordered_map<uint64_t, Count>;  // by address

  void on_blocks(std::span<const Block* const> blocks) override {
    for (const Block* block : blocks) {
      Count& count = counts_[block->address];
      ++count.runs;
      count.instructions += block->count;
    }
  }

  Counts take() && { return std::move(counts_); }

 private:
  Counts counts_;
};

// Conditional and indirect branches, by where they went.
class DecisionCounter final : public TransferSink {
 public:
  struct Edge {
    uint64_t from = 0;
    uint64_t to = 0;

    friend bool operator==(const Edge&, const Edge&) = default;
  };
  struct EdgeHash {
    size_t operator()(const Edge& edge) const { return static_cast<size_t>(fingerprint(edge.from, edge.to)); }
  };
  using Counts = std::unordered_map<Edge, uint64_t, EdgeHash>;

  Counts take() && { return std::move(counts_); }

 private:
  void on_transfer(const Transfer& transfer) override {
    if (is_decision(transfer.branch)) ++counts_[{transfer.from, transfer.to}];
  }

  Counts counts_;
};

}  // namespace etwlens::ipt
