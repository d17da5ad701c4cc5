#include "service/capture/etw/consumer.h"

#include <utility>

#include "service/capture/etw/failures.h"

namespace etwlens::etw {
namespace {

// A stream opens with a header record. Should none come, the consumer has surely attached by then.
constexpr std::chrono::seconds kAttachDeadline{2};
constexpr std::string_view kAction = "deliver the session's events";

}  // namespace

Consumer::Consumer(EtwApi& api, const std::u16string& logger, RecordHandler& handler, OnEnd on_unexpected_end)
    : api_(api), handler_(handler), on_unexpected_end_(std::move(on_unexpected_end)) {
  // Time stamps inside payloads stay raw, so a stack finds its event only if the header's time is raw too.
  check(api_.open_trace(handle_, {logger, kConsumeRealTime | kConsumeRecords | kConsumeRawTimes, this}), kAction);
  try {
    thread_ = std::thread([this] { run(); });
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kAttachDeadline, [this] { return has_record_ || end_; });
    if (end_) throw call_failure(*end_ == Status::kSuccess ? Status::kNoSuchSession : *end_, kAction);
    end_is_expected_ = false;
  } catch (...) {
    close();
    throw;
  }
}

void Consumer::expect_end() {
  const std::lock_guard lock(mutex_);
  end_is_expected_ = true;
}

bool Consumer::drain(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  return changed_.wait_until(lock, deadline, [this] { return end_.has_value(); });
}

void Consumer::on_record(const EventRecord& record) noexcept {
  if (closed_.load(std::memory_order_relaxed)) return;
  handler_.on_record(record);
  if (has_record_.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock(mutex_);
  has_record_ = true;
  changed_.notify_all();
}

void Consumer::run() {
  const Status status = api_.process_trace(handle_);
  std::unique_lock lock(mutex_);
  end_ = status;
  changed_.notify_all();
  if (end_is_expected_) return;
  lock.unlock();
  on_unexpected_end_(status);
}

// Records that Windows has queued still come after CloseTrace, so the handler must last until the join.
void Consumer::close() {
  expect_end();
  closed_ = true;
  api_.close_trace(handle_);
  if (thread_.joinable()) thread_.join();
}

}  // namespace etwlens::etw
