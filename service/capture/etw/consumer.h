#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "service/capture/etw/etw_api.h"

namespace etwlens::etw {

// The thread that reads one real-time session.
class Consumer final : private RecordHandler {
 public:
  using OnEnd = std::function<void(Status)>;

  // Returns once records flow. `on_unexpected_end` runs on the consumer's thread.
  Consumer(EtwApi& api, const std::u16string& logger, RecordHandler& handler, OnEnd on_unexpected_end);
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;
  // Records that have not come yet are dropped.
  ~Consumer() override { close(); }

  // Call it before stopping the session.
  void expect_end();
  // Whether the stopped session was read to its end in time.
  bool drain(std::chrono::steady_clock::time_point deadline);

 private:
  void on_record(const EventRecord& record) noexcept override;
  void run();
  void close();

  EtwApi& api_;
  RecordHandler& handler_;
  OnEnd on_unexpected_end_;
  TraceHandle handle_ = kInvalidConsumer;
  std::atomic<bool> has_record_ = false;
  std::atomic<bool> closed_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool end_is_expected_ = true;  // an end within the constructor is thrown instead
  std::optional<Status> end_;
  std::thread thread_;
};

}  // namespace etwlens::etw
