#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "decoder/writers/kernel_events.h"
#include "service/capture/sessions.h"
#include "tests/support/service/manual_time.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::testing {

// Sessions on a store of their own, with live sources that do only what the test makes them do. Raw time is steady
// time in units of 100 ns.
class ScriptedMachine {
 public:
  ScriptedMachine() { restart_service(); }

  void restart_service() {
    sessions.reset();
    store.reopen();
    const capture::LiveCapture live{
        .make_plan = [](const api::CaptureRequest& request) { return capture::make_plan(request); },
        .find_obstacle = [this](std::string_view) { return obstacle; },
        .make_source = [this](const capture::Plan&, bool) { return std::make_unique<Source>(*this); }};
    sessions.emplace(store.store(), capture::SessionsOptions{.live = live, .min_free_bytes = 0, .time = time.source()});
  }

  std::string start(std::string_view request = "{}") { return sessions->start(api::parse_session_request(request)).id; }
  api::SessionInfo info(const std::string& id) const { return sessions->session(id); }
  storage::TraceInfo trace(const std::string& id) { return store->trace(info(id).trace); }
  std::string sql(const std::string& id, const std::string& statement) { return store.sql(statement, info(id).trace); }

  api::SessionInfo wait_until_stopped(const std::string& id) const {
    while (info(id).state != api::SessionInfo::State::kStopped) std::this_thread::sleep_for(kGlance);
    return info(id);
  }
  void pass(Nanos span) {
    time.advance(span);
    sessions->catch_up();
  }

  // These go to the newest source.
  capture::Sink& sink() const { return *sink_; }
  void push_sample() const { sink().push(writers::sample(now(), 4, 0x1000)); }
  writers::At now() const { return {time.steady() / kNanosPerTick}; }

  // What the sources were asked, such as "start suspend stop".
  std::string calls() const {
    const std::lock_guard lock(mutex_);
    return calls_.substr(1);
  }

 private:
  static constexpr Nanos kNanosPerTick = 100;
  static constexpr std::chrono::milliseconds kGlance{2};

  class Source final : public capture::Source {
   public:
    explicit Source(ScriptedMachine& machine) : machine_(machine), started_(machine.time.steady()) {}

    RecordingInfo start(capture::Sink& sink) override {
      machine_.note("start");
      if (machine_.refuses_to_start) throw Error(ErrorCode::kConflict, "No logger is free.", "Stop one.");
      sink_ = machine_.sink_ = &sink;
      return {.start = machine_.time.wall(), .clocks = {Clock{.origin_raw = started_ / kNanosPerTick}}};
    }
    void stop() override {
      machine_.note("stop");
      while (machine_.hangs_in_stop) std::this_thread::sleep_for(kGlance);
      if (machine_.has_last_words) sink_->push(writers::sample(machine_.now(), 4, 0x1000));
    }
    Nanos now() const override { return machine_.time.steady() - started_; }
    void suspend() override { machine_.note("suspend"); }
    void resume() override { machine_.note("resume"); }
    void request_rundowns() override { machine_.note("rundowns"); }

   private:
    ScriptedMachine& machine_;
    Nanos started_;
    capture::Sink* sink_ = nullptr;
  };

  void note(const std::string& call) {
    const std::lock_guard lock(mutex_);
    calls_ += ' ' + call;
  }

  mutable std::mutex mutex_;
  std::string calls_;
  std::atomic<capture::Sink*> sink_ = nullptr;

 public:
  std::optional<Error> obstacle;
  std::atomic<bool> refuses_to_start = false;
  std::atomic<bool> hangs_in_stop = false;
  std::atomic<bool> has_last_words = false;
  ManualTime time;
  TestStore store;
  std::optional<capture::Sessions> sessions;  // last, as its threads use the rest
};

}  // namespace etwlens::testing
