#include "service/capture/replay/replay_source.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include "storage/store.h"
#include "storage/trace/event_scan.h"

namespace etwlens::capture {
namespace {

constexpr std::chrono::milliseconds kPace(50);
// A loop begins on a whole second, so that the last events of one never share their time with the first of the next.
constexpr Nanos kLoopUnit = kNanosPerSecond;
constexpr Nanos kLatestTime = kMaxNanos / 2;
constexpr size_t kMaxClocks = 16;

// Gives each clock that the events come with an index at the sink. Raw times stay as they were recorded, since payloads
// hold them too; a loop moves the clocks' origins instead.
class ClockIndexes {
 public:
  explicit ClockIndexes(Sink& sink) : sink_(sink) {}

  uint16_t index_of(const Clock& clock) {
    const auto known = std::ranges::find(clocks_, clock);
    if (known != clocks_.end()) return static_cast<uint16_t>(known - clocks_.begin());
    const auto index = static_cast<uint16_t>(added_++ % kMaxClocks);
    if (index == clocks_.size()) clocks_.emplace_back();
    clocks_[index] = clock;
    sink_.set_clock(index, clock);
    return index;
  }

 private:
  Sink& sink_;
  std::vector<Clock> clocks_;
  size_t added_ = 0;
};

class ReplaySource final : public Source {
 public:
  ReplaySource(storage::Store& store, api::ReplayRequest request, TimeSource time)
      : store_(store), request_(std::move(request)), time_(std::move(time)) {}

  RecordingInfo start(Sink& sink) override {
    const storage::TraceInfo trace = store_.trace(request_.trace);
    if (trace.state != storage::TraceState::kComplete) {
      throw Error(ErrorCode::kConflict,
                  fmt::format("The trace {} is not complete, so it cannot be replayed.", trace.id),
                  "Choose a complete trace, or stop the session that is recording this one.");
    }
    for (const std::string& warning : trace.warnings) sink.warn(warning);
    for (const auto& [fact, value] : trace.facts) sink.set_fact(fact, value);
    if (!trace.losses.empty()) sink.warn("The replayed trace had lost events, which are missing here too.");
    started_ = time_.steady();
    thread_ = std::thread([this, &sink, id = trace.id] { sink.finished(play(id, sink)); });
    return {.start = time_.wall(), .os_build = trace.os_build, .cpus = trace.cpus, .pointer_size = trace.pointer_size};
  }

  void stop() override {
    progress_.cancel();
    thread_.join();
  }

  Nanos now() const override {
    if (request_.speed == 0) return reached_;
    const double paced = static_cast<double>(time_.steady() - started_) * request_.speed;
    return static_cast<Nanos>(std::min(paced, static_cast<double>(kMaxNanos)));
  }

 private:
  // Returns why it ended. After stop() that goes unheard, as the session has its reason already.
  std::string play(const std::string& trace, Sink& sink) {
    try {
      storage::TraceReader reader = store_.read(trace, progress_);
      const TimeRange span = reader.info().span();
      const Nanos loop_length = ((span.to - span.from) / kLoopUnit + 1) * kLoopUnit;
      // A trace whose beginning has expired is played from its oldest event.
      for (Nanos shift = -std::max<Nanos>(span.from, 0);; shift += loop_length) {
        const bool had_events = play_once(reader, shift, sink);
        if (!request_.loop || !had_events) return "The replay reached the end of the trace.";
        if (loop_length > kLatestTime - shift) return "The replay reached the latest time that a trace can hold.";
      }
    } catch (const Error& error) {
      const bool is_gone = error.code() == ErrorCode::kCancelled || error.code() == ErrorCode::kNotFound;
      return is_gone ? "The replayed trace was deleted." : "The replay failed. " + error.detail();
    } catch (const std::exception& failure) {
      return fmt::format("The replay failed: {}.", failure.what());
    }
  }

  bool play_once(storage::TraceReader& reader, Nanos shift, Sink& sink) {
    ClockIndexes indexes(sink);
    storage::EventScan scan(reader, {});
    bool had_events = false;
    while (const storage::StoredEvent* const stored = scan.next()) {
      advance_to(stored->ts() + shift);
      Clock clock = stored->clock();
      clock.origin += shift;
      Event event = stored->record();
      event.clock = indexes.index_of(clock);
      sink.push_waiting(event);
      had_events = true;
    }
    return had_events;
  }

  void advance_to(Nanos ts) {
    progress_.check();
    while (request_.speed > 0 && now() < ts) {
      std::this_thread::sleep_for(kPace);
      progress_.check();
    }
    reached_.store(ts, std::memory_order_relaxed);
  }

  storage::Store& store_;
  const api::ReplayRequest request_;
  const TimeSource time_;
  Nanos started_ = 0;
  std::atomic<Nanos> reached_ = 0;
  Progress progress_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Source> make_replay_source(storage::Store& store, api::ReplayRequest request, TimeSource time) {
  return std::make_unique<ReplaySource>(store, std::move(request), std::move(time));
}

}  // namespace etwlens::capture
