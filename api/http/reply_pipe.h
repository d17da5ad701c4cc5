#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "decoder/base/bytes.h"

namespace etwlens::http {

// A bounded buffer between the thread that makes a reply, which may wait, and the listener, which may not.
class ReplyPipe {
 public:
  // The number of bytes read: 0 at the end, and nothing if the reply broke off.
  using Delivery = std::function<void(std::optional<size_t> size)>;

  // Waits for room. False if the pipe no longer takes text.
  [[nodiscard]] bool write(std::string_view text);
  // The first of these two counts. What is buffered is still delivered.
  void finish() { end(State::kFinished); }
  void break_off() { end(State::kBroken); }

  // One read at a time. `deliver` runs now or on the writer's thread.
  void read(MutableBytes into, Delivery deliver);

 private:
  enum class State { kOpen, kFinished, kBroken };

  void end(State state);
  // Releases the lock.
  void serve_reader(std::unique_lock<std::mutex> lock);

  std::mutex mutex_;
  std::condition_variable changed_;
  State state_ = State::kOpen;
  std::string buffered_;
  MutableBytes into_;
  Delivery deliver_;
};

}  // namespace etwlens::http
