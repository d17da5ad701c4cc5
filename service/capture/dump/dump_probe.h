#pragma once

#include <mutex>

#include "api/dump_control.h"
#include "service/capture/dump/dump_api.h"
#include "service/capture/target/bounded_calls.h"
#include "storage/store.h"

namespace etwlens::capture {

struct DumpOptions {
  bool allows_kernel = false;
  uint64_t min_free_bytes = 0;
  std::chrono::milliseconds deadline = std::chrono::minutes(10);
};

// Takes one dump at a time.
class DumpProbe final : public api::DumpControl {
 public:
  // Either table may be null.
  DumpProbe(const ProbeSystem& system, std::shared_ptr<DumpApi> table, storage::Store& store, DumpOptions options)
      : system_(table ? system : nullptr), table_(std::move(table)), store_(store), options_(options), calls_(system) {}

  storage::TraceInfo dump_process(uint32_t pid, api::DumpedMemory memory, const api::DumpRequest& request,
                                  Progress& progress) override;
  storage::TraceInfo dump_kernel(const api::DumpRequest& request, Progress& progress) override;
  // Of its stacks and code. The trace does not become "latest".
  storage::TraceInfo dump_for_rule(uint32_t pid, const std::string& name, Progress& progress);

 private:
  using Writer = std::function<void(const ProbeTables& system, const std::string& path)>;

  Target find_dumpable(uint32_t pid) const;
  storage::TraceInfo take_process(const Target& target, api::DumpedMemory memory, const storage::TraceLabel& label,
                                  Progress& progress);
  void require_room(uint64_t expected_bytes) const;
  storage::TraceInfo take(const Target& target, const storage::TraceLabel& label, Progress& progress, Writer write);

  ProbeSystem system_;
  std::shared_ptr<DumpApi> table_;
  storage::Store& store_;
  DumpOptions options_;
  BoundedCalls calls_;
  std::mutex mutex_;
  std::weak_ptr<void> under_way_;  // its file, which a call that was abandoned still holds
};

}  // namespace etwlens::capture
