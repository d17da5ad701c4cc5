#include "api/http/dispatch.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include "api/http/cpprest_bridge.h"
#include "api/http/reply_pipe.h"
#include "decoder/base/text.h"
#include "decoder/base/units.h"

namespace etwlens::http {
namespace {

using Outcome = web::http::http_flow::outcome;
using web::http::status_codes;

// The texts hold nothing that JSON escapes.
Response problem(int status, std::string_view title, std::string_view code, std::string_view detail,
                 std::string_view remedy) {
  return {status,
          {{"Content-Type", "application/problem+json; charset=utf-8"}, {"X-Content-Type-Options", "nosniff"}},
          fmt::format(R"({{"type":"about:blank","title":"{}","status":{},"code":"{}","detail":"{}","remedy":"{}"}})",
                      title, status, code, detail, remedy)};
}

Response refusal(int status, const ServerOptions& options) {
  switch (status) {
    case status_codes::RequestHeaderFieldsTooLarge:
      return problem(status, "Request Header Fields Too Large", "too_large",
                     fmt::format("The request's address and headers have more than {} bytes.", options.max_head_bytes),
                     "Send long values in the body.");
    case status_codes::ServiceUnavailable:
      return problem(status, "Service Unavailable", "busy",
                     fmt::format("More than {} connections are open.", options.max_connections),
                     "Close some, or try again in a moment.");
    default:
      return problem(status, "Bad Request", "invalid_argument", "The request is not well-formed HTTP/1.1.",
                     "Use an http:// address, and check the request line, Content-Length and Transfer-Encoding.");
  }
}

Response internal_failure() {
  return problem(status_codes::InternalError, "Internal Server Error", "internal",
                 "The request failed inside the service.", "Try again, and report it if it happens again.");
}

// HTTP/1.0 has no chunks, and without them a reply that broke off would look complete.
Response no_chunks() {
  return problem(status_codes::BadRequest, "Bad Request", "invalid_argument",
                 "This reply is streamed, which HTTP/1.0 cannot carry.", "Use HTTP/1.1, in any proxy too.");
}

Error client_gone() {
  return {ErrorCode::kCancelled, "The connection closed before the request was finished.", "Send the request again."};
}

Error client_stalled() {
  return {ErrorCode::kDeadline, "The request's body stopped arriving.", "Send the request again."};
}

Error malformed_chunks() {
  return {ErrorCode::kUnreadable, "The chunks of the request's body are malformed.",
          "Send the body with a Content-Length."};
}

Error body_too_large(uint64_t max_bytes) {
  return {ErrorCode::kTooLarge,
          fmt::format("The request's body is larger than the limit of {} bytes ({}).", max_bytes,
                      readable_bytes(static_cast<int64_t>(max_bytes))),
          "Send a smaller body."};
}

bool is_http_1_0(const web::http::http_request& request) {
  return request.http_version() == web::http::http_versions::HTTP_1_0;
}

// A target may be a whole URL, whose host then counts in place of the header (RFC 9112, 3.2.2).
void take_host_from_target(RequestHead& head) {
  constexpr std::string_view kScheme = "http://";
  if (!equals_ignoring_case(std::string_view(head.target).substr(0, kScheme.size()), kScheme)) return;
  const size_t end = std::min(head.target.find_first_of("/?", kScheme.size()), head.target.size());
  head.headers.set("Host", head.target.substr(kScheme.size(), end - kScheme.size()));
  head.target.erase(0, end);
}

RequestHead head_of(const web::http::http_request& request) {
  const web::http::http_flow& flow = *request.flow();
  RequestHead head{.method = from_cpprest(request.method()),
                   .target = flow.target,
                   .headers = from_cpprest(request.headers()),
                   .peer = from_cpprest(request.remote_address()),
                   .content_length = flow.chunked ? std::nullopt : std::optional(flow.content_length)};
  take_host_from_target(head);
  return head;
}

web::http::http_response response_head(const RequestHead& asked, int status, Headers headers) {
  headers.set("Date", from_cpprest(utility::datetime::utc_now().to_string(utility::datetime::RFC_1123)));
  // The listener misses "close" in a list of options.
  if (contains_ignoring_case(asked.headers.get("Connection").value_or(""), "close")) headers.set("Connection", "close");
  web::http::http_response response(static_cast<web::http::status_code>(status));
  response.headers() = to_cpprest(headers);
  return response;
}

concurrency::streams::istream stream_draining(const std::shared_ptr<ReplyPipe>& pipe) {
  return stream_reading_from([pipe](MutableBytes into) {
    const pplx::task_completion_event<size_t> done;
    pipe->read(into,
               [done](std::optional<size_t> size) { size ? done.set(*size) : done.set_exception(client_gone()); });
    return pplx::create_task(done);
  });
}

class PipeStream final : public ReplyStream {
 public:
  explicit PipeStream(std::shared_ptr<ReplyPipe> pipe) : pipe_(std::move(pipe)) {}
  ~PipeStream() override { pipe_->break_off(); }

  void write(std::string_view text) override {
    if (!pipe_->write(text)) throw client_gone();
  }
  void finish() override { pipe_->finish(); }

 private:
  std::shared_ptr<ReplyPipe> pipe_;
};

// No callback runs, or is destroyed, under the mutex: it may own the exchange.
class ListenerExchange final : public Exchange {
 public:
  explicit ListenerExchange(const web::http::http_request& request) : request_(request), head_(head_of(request)) {}

  const RequestHead& head() const override { return head_; }

  void read_body(uint64_t max_bytes, BodySink sink, BodyDone done) override {
    if (head_.content_length.value_or(0) > max_bytes) return done(body_too_large(max_bytes));
    std::unique_lock lock(mutex_);
    if (outcome_) {
      lock.unlock();
      return done(client_gone());
    }
    upload_ = std::make_shared<Upload>(Upload{max_bytes, std::move(sink), std::move(done)});
    request_.flow()->read_body();
  }

  void reply(Response response) override {
    web::http::http_response converted = response_head(head_, response.status, std::move(response.headers));
    if (!response.body.empty()) converted.set_body(std::move(response.body));
    if (claim_answer(nullptr)) request_.reply(converted);
  }

  std::unique_ptr<ReplyStream> reply_stream(int status, Headers headers) override {
    if (is_http_1_0(request_)) reply(no_chunks());
    const auto pipe = std::make_shared<ReplyPipe>();
    web::http::http_response converted = response_head(head_, status, std::move(headers));
    converted.set_body(stream_draining(pipe));
    if (claim_answer(pipe)) {
      request_.reply(converted);
    } else {
      pipe->break_off();
    }
    return std::make_unique<PipeStream>(pipe);
  }

  void on_client_gone(std::function<void()> callback) override {
    std::unique_lock lock(mutex_);
    const std::optional<Outcome> outcome = outcome_;
    if (!outcome) on_client_gone_.swap(callback);
    lock.unlock();
    if (outcome && outcome != Outcome::replied) callback();
  }

  void cut_unless_answered() {
    if (claim_answer(nullptr)) request_.flow()->cut();
  }

  bool take_body_piece(Bytes piece) {
    const std::shared_ptr<Upload> upload = current_upload();
    try {
      upload->received += piece.size();
      if (upload->received > upload->max_bytes) throw body_too_large(upload->max_bytes);
      upload->sink(piece);
      return true;
    } catch (const Error& error) {
      end_upload(error);
    } catch (const std::exception& error) {
      end_upload(Error(ErrorCode::kInternal, fmt::format("Storing the request's body failed: {}.", error.what()),
                       "Send the request again."));
    }
    return false;
  }

  void end_upload(std::optional<Error> failure) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Upload> upload = std::exchange(upload_, nullptr);
    lock.unlock();
    if (upload) guarded([&] { upload->done(std::move(failure)); });
  }

  void end(Outcome outcome) {
    std::unique_lock lock(mutex_);
    outcome_ = outcome;
    const std::shared_ptr<ReplyPipe> pipe = std::exchange(pipe_, nullptr);
    const std::function<void()> on_client_gone = std::exchange(on_client_gone_, nullptr);
    lock.unlock();
    if (pipe) pipe->break_off();
    end_upload(outcome == Outcome::timed_out ? client_stalled() : client_gone());
    if (on_client_gone && outcome != Outcome::replied) guarded(on_client_gone);
  }

  // Nothing may unwind into the listener.
  void guarded(const std::function<void()>& action) {
    try {
      action();
    } catch (...) {
      reply(internal_failure());
    }
  }

 private:
  struct Upload {
    uint64_t max_bytes = 0;
    BodySink sink;
    BodyDone done;
    uint64_t received = 0;
  };

  std::shared_ptr<Upload> current_upload() {
    const std::lock_guard lock(mutex_);
    return upload_;
  }

  bool claim_answer(std::shared_ptr<ReplyPipe> pipe) {
    const std::lock_guard lock(mutex_);
    if (answered_ || outcome_) return false;
    answered_ = true;
    pipe_ = std::move(pipe);
    return true;
  }

  const web::http::http_request request_;
  const RequestHead head_;
  std::mutex mutex_;
  bool answered_ = false;
  std::optional<Outcome> outcome_;
  std::shared_ptr<Upload> upload_;
  std::shared_ptr<ReplyPipe> pipe_;
  std::function<void()> on_client_gone_;
};

}  // namespace

void dispatch(const web::http::http_request& request, const ServerOptions& options, const Handler& handler) {
  // Such a client would take "100 Continue" for the answer. Copies of a request share its headers.
  if (is_http_1_0(request)) web::http::http_request(request).headers().remove(web::http::header_names::expect);
  const auto exchange = std::make_shared<ListenerExchange>(request);
  web::http::http_flow& flow = *request.flow();
  if (flow.refusal != 0) return exchange->reply(refusal(flow.refusal, options));

  flow.on_body_piece = [exchange](const uint8_t* data, size_t size) { return exchange->take_body_piece({data, size}); };
  flow.on_body_end = [exchange](bool well_formed) {
    exchange->end_upload(well_formed ? std::nullopt : std::optional(malformed_chunks()));
  };
  flow.on_end = [exchange](Outcome outcome) { exchange->end(outcome); };

  // The handler's owners are counted apart from the listener's, so that we learn when the last of them lets go.
  const std::shared_ptr<Exchange> handle(exchange.get(), [exchange](Exchange*) { exchange->cut_unless_answered(); });
  exchange->guarded([&] { handler(handle); });
}

}  // namespace etwlens::http
