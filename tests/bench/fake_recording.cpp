#include "tests/bench/fake_recording.h"

#include <thread>

namespace etwlens::bench {
namespace {

uint64_t all_of(const api::CaptureLoss& lost) {
  return lost.kernel + lost.queue + lost.store;
}

}  // namespace

FakeRecording::FakeRecording(int64_t counter_frequency, storage::Retention retention)
    : counter_{.frequency = counter_frequency}, retention_(retention) {
  windows_.machine.frequency = counter_frequency;
  windows_.machine.first_counter = 0;
  windows_.machine.cpus = 16;
  restart_service();
}

void FakeRecording::deliver(const Event& event) {
  advance_to(counter_.to_nanos(event.raw_time));
  windows_.etw.deliver_now(event);
}

void FakeRecording::restart_service() {
  if (sessions_) lost_before_restart_ = events_lost();
  sessions_.reset();
  store_.reopen();
  const TimeSource time{.wall = [this] { return windows_.machine.wall_clock(); },
                        .steady = [this] { return elapsed(); }};
  sessions_.emplace(store(),
                    capture::SessionsOptions{
                        .live = capture::etw_capture(windows_.system(), store()), .min_free_bytes = 0, .time = time});
  sessions_->start_always_on({}, retention_);
  if (const std::optional<Error> obstacle = sessions_->status().always_on_obstacle) throw Error(*obstacle);
}

void FakeRecording::stop_logger_from_outside() {
  windows_.etw.stop_from_outside(windows_.etw.session_names().at(0));
}

uint64_t FakeRecording::events_lost() {
  sessions_->catch_up();
  return lost_before_restart_ + all_of(sessions_->status().lost);
}

bool FakeRecording::query(const std::string& sql, std::chrono::milliseconds dawdling) {
  constexpr std::chrono::milliseconds kStep(10);
  try {
    Progress progress;
    storage::TraceReader reader = store().read("live", progress);
    for (; dawdling.count() > 0; dawdling -= kStep) {
      std::this_thread::sleep_for(kStep);
      progress.check();
    }
    storage::run_sql(reader, sql);
    return true;
  } catch (const Error& error) {
    const bool is_between_traces = error.code() == ErrorCode::kNotFound;
    if (!is_between_traces && error.code() != ErrorCode::kCancelled && error.code() != ErrorCode::kDeadline) throw;
    return false;
  }
}

void FakeRecording::advance_to(Nanos time) {
  if (time > elapsed_) windows_.machine.advance(time - elapsed_.exchange(time));
}

Client::Client(FakeRecording& recording, std::string sql, std::chrono::milliseconds dawdling)
    : thread_([this, &recording, sql = std::move(sql), dawdling] {
        constexpr std::chrono::milliseconds kPause(100);
        while (!is_done_) {
          ++(recording.query(sql, dawdling) ? answered_ : cut_short_);
          std::this_thread::sleep_for(kPause);
        }
      }) {}

Client::~Client() {
  is_done_ = true;
  thread_.join();
}

}  // namespace etwlens::bench
