#pragma once

#include <memory>
#include <optional>

#include "service/capture/etw/feed.h"
#include "service/capture/etw/holdings.h"

namespace etwlens::etw {

// One plan, recorded by a real-time logger and, for heap events, a second one.
class LiveSource final : public capture::Source {
 public:
  LiveSource(std::shared_ptr<SharedState> shared, capture::Plan plan, bool is_always_on);

  RecordingInfo start(capture::Sink& sink) override;
  void stop() override;
  Nanos now() const override;
  void poll() override;
  void request_rundowns() override;
  void trigger_heap_snapshot(uint32_t pid) override;

 private:
  using Deadline = std::chrono::steady_clock::time_point;

  void turn_on();
  void turn_off();
  std::unique_ptr<Logger> start_logger(const std::string& name);
  void turn_on_kernel_events() const;
  void note_facts() const;
  void describe_machine() const;
  void ask_for_state(const capture::ProviderPlan& provider, uint64_t keywords) const;
  void ask_for_last_states(Deadline deadline) const;

  std::shared_ptr<SharedState> shared_;
  capture::Plan plan_;
  bool is_always_on_;
  Clock clock_;
  FileTime start_;
  capture::Sink* sink_ = nullptr;
  capture::GroupMasks masks_;  // the plan's, less what this account may not have

  // Each needs those before it for as long as it lives.
  std::optional<Holdings> holdings_;
  std::optional<Supplement> supplement_;
  std::vector<std::unique_ptr<Feed>> feeds_;  // the main one first
};

}  // namespace etwlens::etw
