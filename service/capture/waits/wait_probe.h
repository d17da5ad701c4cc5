#pragma once

#include "api/wait_control.h"
#include "service/capture/target/bounded_calls.h"
#include "service/capture/waits/wait_api.h"

namespace etwlens::capture {

constexpr std::chrono::milliseconds kTraversalDeadline{10'000};  // for each process
constexpr size_t kMaxUnansweredProcesses = 3;

class WaitProbe final : public api::WaitControl {
 public:
  // Either table may be null.
  WaitProbe(const ProbeSystem& system, std::shared_ptr<WaitApi> table,
            std::chrono::milliseconds deadline = kTraversalDeadline)
      : system_(table ? system : nullptr), table_(std::move(table)), deadline_(deadline), calls_(system) {}

  waits::Scene traverse(std::optional<uint32_t> pid, Progress& progress) override;

 private:
  ProbeSystem system_;
  std::shared_ptr<WaitApi> table_;
  std::chrono::milliseconds deadline_;
  BoundedCalls calls_;
};

}  // namespace etwlens::capture
