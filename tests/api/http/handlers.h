#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

#include "api/http/server.h"

namespace etwlens::testing {

using ExchangePtr = std::shared_ptr<http::Exchange>;

// Carries values from the listener's threads to the test's.
template <typename T>
class Mailbox {
 public:
  void put(T value) {
    const std::lock_guard lock(mutex_);
    values_.push_back(std::move(value));
    arrived_.notify_all();
  }

  T take() {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait_for(lock, std::chrono::seconds(30), [this] { return !values_.empty(); })) {
      throw std::runtime_error("nothing arrived");
    }
    T value = std::move(values_.front());
    values_.pop_front();
    return value;
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<T> values_;
};

// Leaves every request for the test to answer.
struct ManualServer {
  explicit ManualServer(const http::ServerOptions& options = {})
      : server(
            std::make_unique<http::Server>(options, [this](const ExchangePtr& exchange) { requests.put(exchange); })) {}

  uint16_t port() const { return server->port(); }

  Mailbox<ExchangePtr> requests;
  std::unique_ptr<http::Server> server;
};

// Answers "METHOD TARGET BODY.", or 400 with why the body could not be read.
inline void echo(const ExchangePtr& exchange) {
  constexpr uint64_t kMaxBytes = 1 << 20;
  const auto text = std::make_shared<std::string>(exchange->head().method + ' ' + exchange->head().target + ' ');
  exchange->read_body(
      kMaxBytes, [text](Bytes piece) { *text += as_text(piece); },
      [exchange, text](const std::optional<Error>& failure) {
        exchange->reply(failure ? http::Response{400, {}, failure->detail()} : http::Response{200, {}, *text + '.'});
      });
}

}  // namespace etwlens::testing
