#include "service/capture/heap/scoped_tracking.h"

#include "api/log.h"

namespace etwlens::capture {
namespace {

void report(const HeapTracking::Undone& undone) {
  for (const std::string& change : undone.changes) log::audit(change);
  for (const Error& failure : undone.failures) {
    log::warning("Some heap tracking may still be on. " + failure.detail() + ' ' + failure.remedy());
  }
}

class TrackingSource final : public Source {
 public:
  TrackingSource(std::unique_ptr<Source> source, HeapTracking& tracking, std::vector<uint32_t> pids)
      : source_(std::move(source)), tracking_(tracking), pids_(std::move(pids)) {}

  RecordingInfo start(Sink& sink) override {
    try {
      for (const uint32_t pid : pids_) {
        const Target target = tracking_.find_process(pid);
        if (!tracking_.track(target, Progress()).was_on) turned_on_.push_back(target);
      }
      return source_->start(sink);
    } catch (...) {
      report(tracking_.undo(turned_on_));
      throw;
    }
  }

  void stop() override {
    report(tracking_.undo(turned_on_));
    source_->stop();
  }

  Nanos now() const override { return source_->now(); }
  void poll() override { source_->poll(); }
  void suspend() override { source_->suspend(); }
  void resume() override { source_->resume(); }
  void request_rundowns() override { source_->request_rundowns(); }
  void trigger_heap_snapshot(uint32_t pid) override { source_->trigger_heap_snapshot(pid); }

 private:
  std::unique_ptr<Source> source_;
  HeapTracking& tracking_;
  std::vector<uint32_t> pids_;
  std::vector<Target> turned_on_;
};

}  // namespace

ScopedHeapTracking::ScopedHeapTracking(const ProbeSystem& system, HeapOptions options)
    : HeapTracking(system, std::move(options)) {
  clean_up();
}

void ScopedHeapTracking::clean_up() {
  report(undo(Persistent::kKeep));
}

LiveCapture with_heap_tracking(LiveCapture live, HeapTracking& tracking) {
  live.make_source = [make = live.make_source, &tracking](const Plan& plan, bool is_always_on) {
    std::unique_ptr<Source> source = make(plan, is_always_on);
    if (!plan.heap_snapshot_pids.empty()) {
      source = std::make_unique<TrackingSource>(std::move(source), tracking, plan.heap_snapshot_pids);
    }
    return source;
  };
  return live;
}

}  // namespace etwlens::capture
