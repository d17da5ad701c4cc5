#pragma once

#include <map>
#include <mutex>

#include "api/ipt_control.h"
#include "service/capture/target/bounded_calls.h"

namespace etwlens::storage {
class Store;
}

namespace etwlens::capture {

constexpr size_t kMaxTracedProcesses = 16;

struct IptOptions {
  std::chrono::milliseconds call_deadline{10'000};
  std::chrono::milliseconds stop_deadline{2'000};  // when the service stops
  // Without a debugger nothing tells of a new thread, so it runs unfiltered for up to this long.
  std::chrono::milliseconds new_thread_interval{50};
};

// The processes that the service traces. It stops tracing them when it is destroyed.
class IptProbe final : public api::IptControl {
 public:
  // `system` may be null.
  IptProbe(const ProbeSystem& system, storage::Store& store, IptOptions options = {})
      : system_(system), store_(store), options_(options), calls_(system), stops_(system) {}
  ~IptProbe() override { stop_all(); }

  api::TracedProcess start(uint32_t pid, uint32_t buffer_kb, const std::vector<api::IptFilter>& filters,
                           Progress& progress) override;
  void stop(uint32_t pid, Progress& progress) override;
  std::vector<api::TracedProcess> traced() override;
  api::TracedProcess set_filters(uint32_t pid, const std::vector<api::IptFilter>& filters, Progress& progress) override;
  bool set_thread_tracing(uint32_t pid, uint32_t tid, bool on, Progress& progress) override;
  storage::TraceInfo read(uint32_t pid, const std::optional<std::string>& name, Progress& progress) override;

  // Takes no longer than the stop deadline, and throws nothing.
  void stop_all();

 private:
  class Tracing;

  std::shared_ptr<Tracing> find(uint32_t pid);
  std::vector<std::shared_ptr<Tracing>> running();

  ProbeSystem system_;
  storage::Store& store_;
  IptOptions options_;
  BoundedCalls calls_;
  BoundedCalls stops_;  // so that a call that hangs holds up no stop
  std::mutex mutex_;
  std::map<uint32_t, std::shared_ptr<Tracing>> by_pid_;
};

}  // namespace etwlens::capture
