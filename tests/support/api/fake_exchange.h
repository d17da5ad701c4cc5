#pragma once

#include <condition_variable>
#include <mutex>

#include "api/http/exchange.h"

namespace etwlens::testing {

// A request without a socket. Its body has arrived in full, and is handed over when it is asked for.
class FakeExchange final : public http::Exchange {
 public:
  FakeExchange(http::RequestHead head, std::string body) : head_(std::move(head)), body_(std::move(body)) {}

  const http::RequestHead& head() const override { return head_; }
  void read_body(uint64_t max_bytes, http::BodySink sink, BodyDone done) override;
  void reply(http::Response response) override;
  std::unique_ptr<http::ReplyStream> reply_stream(int status, http::Headers headers) override;
  void on_client_gone(std::function<void()> callback) override { on_gone_ = std::move(callback); }

  // Waits for the answer.
  http::Response response();
  void hang_up() { on_gone_(); }
  bool body_was_read() const { return body_was_read_; }
  // These hold once there is an answer.
  bool was_streamed() const { return streamed_; }
  bool was_cut() const { return cut_; }

 private:
  class Stream;

  http::RequestHead head_;
  std::string body_;
  std::function<void()> on_gone_;
  bool body_was_read_ = false;
  bool streamed_ = false;
  bool cut_ = false;
  std::mutex mutex_;
  std::condition_variable answered_;
  std::optional<http::Response> response_;
};

}  // namespace etwlens::testing
