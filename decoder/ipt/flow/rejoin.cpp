#include "decoder/ipt/flow/rejoin.h"

#include <array>

namespace etwlens::ipt {
namespace {

constexpr size_t kTrialBlocks = 256;

bool is_possible(Walker trial, const Block& target, TntQueue bits) {
  std::array<const Block*, kTrialBlocks> path{};
  trial.enter(target, bits);
  StopReason reason = StopReason::kPacket;
  for (std::span<const Block*> rest = path; reason == StopReason::kPacket || reason == StopReason::kWaypoint;) {
    const Stop stop = trial.walk(rest);
    reason = stop.reason;
    rest = rest.subspan(stop.blocks);
  }
  return reason != StopReason::kMismatch && reason != StopReason::kBadReturn;
}

}  // namespace

std::optional<TntQueue> bits_after_target(const Walker& walker, const Block& target, TntQueue skipped) {
  std::optional<TntQueue> found;
  for (TntQueue bits = skipped;; bits.pop()) {
    if (is_possible(walker, target, bits)) {
      if (found) return std::nullopt;
      found = bits;
    }
    if (bits.empty()) return found;
  }
}

}  // namespace etwlens::ipt
