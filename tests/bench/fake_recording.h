#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <thread>

#include "service/capture/sessions.h"
#include "tests/support/service/fake_windows.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::bench {

// The always-on session on a fake Windows, whose counter starts at 0 and moves with the events that are delivered.
class FakeRecording {
 public:
  FakeRecording(int64_t counter_frequency, storage::Retention retention);

  // To ETW's callback, on this thread.
  void deliver(const Event& event);
  // Nothing else may be using the store.
  void restart_service();
  void stop_logger_from_outside();

  capture::Sessions& sessions() { return *sessions_; }
  storage::Store& store() { return store_.store(); }
  Nanos elapsed() const { return elapsed_; }
  // Since the first start. It commits first.
  uint64_t events_lost();

  // What a client might ask of the live trace. Returns false if the store cut the query short, as it may a slow one.
  bool query(const std::string& sql, std::chrono::milliseconds dawdling = {});

 private:
  void advance_to(Nanos time);

  testing::FakeWindows windows_;
  testing::TestStore store_;
  Clock counter_;
  storage::Retention retention_;
  std::atomic<Nanos> elapsed_ = 0;
  uint64_t lost_before_restart_ = 0;
  std::optional<capture::Sessions> sessions_;
};

// Asks the same question again and again while it lives, holding the trace for `dawdling` each time.
class Client {
 public:
  Client(FakeRecording& recording, std::string sql, std::chrono::milliseconds dawdling = {});
  ~Client();

  uint64_t answered() const { return answered_; }
  uint64_t cut_short() const { return cut_short_; }

 private:
  std::atomic<bool> is_done_ = false;
  std::atomic<uint64_t> answered_ = 0;
  std::atomic<uint64_t> cut_short_ = 0;
  std::thread thread_;
};

}  // namespace etwlens::bench
