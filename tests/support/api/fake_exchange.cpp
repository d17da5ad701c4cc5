#include "tests/support/api/fake_exchange.h"

#include <stdexcept>

namespace etwlens::testing {

class FakeExchange::Stream final : public http::ReplyStream {
 public:
  Stream(FakeExchange& exchange, http::Response head) : exchange_(exchange), response_(std::move(head)) {}
  ~Stream() override {
    exchange_.streamed_ = true;
    exchange_.cut_ = !finished_;
    exchange_.reply(std::move(response_));
  }

  void write(std::string_view text) override { response_.body += text; }
  void finish() override { finished_ = true; }

 private:
  FakeExchange& exchange_;
  http::Response response_;
  bool finished_ = false;
};

void FakeExchange::read_body(uint64_t max_bytes, http::BodySink sink, BodyDone done) {
  if (body_.size() > max_bytes) {
    done(Error(ErrorCode::kTooLarge, "The body is too large.", "Send less."));
    return;
  }
  body_was_read_ = true;
  sink(as_bytes(body_));
  done(std::nullopt);
}

void FakeExchange::reply(http::Response response) {
  const std::lock_guard lock(mutex_);
  if (!response_) response_ = std::move(response);
  answered_.notify_all();
}

std::unique_ptr<http::ReplyStream> FakeExchange::reply_stream(int status, http::Headers headers) {
  return std::make_unique<Stream>(*this, http::Response{status, std::move(headers)});
}

http::Response FakeExchange::response() {
  std::unique_lock lock(mutex_);
  if (!answered_.wait_for(lock, std::chrono::minutes(1), [this] { return response_.has_value(); })) {
    throw std::runtime_error("no answer to " + head_.target);
  }
  return *response_;
}

}  // namespace etwlens::testing
