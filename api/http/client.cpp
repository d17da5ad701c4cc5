#include "api/http/client.h"

#include <algorithm>
#include <cstdlib>
#include <future>
#include <mutex>
#include <utility>

#include <cpprest/http_client.h>
#include <fmt/core.h>

#include "api/http/cpprest_bridge.h"
#include "api/http/url.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens::http {
namespace {

using Clock = std::chrono::steady_clock;
using web::http::status_codes;

constexpr int kMaxRedirects = 10;
constexpr int kDefaultProxyPort = 80;
constexpr std::chrono::milliseconds kCancelPoll(50);
constexpr std::chrono::milliseconds kTimerSlack(100);
// WinHTTP counts milliseconds in 31 bits.
constexpr std::chrono::seconds kLongestTimeout = std::chrono::hours(24 * 24);

// As curl does, prefers the name in lower case.
std::string proxy_variable(const char* upper_case_name) {
  const char* value = std::getenv(to_lower_ascii(upper_case_name).c_str());
  if (value == nullptr) value = std::getenv(upper_case_name);
  return value != nullptr ? value : "";
}

web::uri parse_url(const std::string& url) {
  const utility::string_t escaped = to_cpprest(escape_url(url));
  web::uri uri = web::uri::validate(escaped) ? web::uri(escaped) : web::uri();
  const std::string scheme = from_cpprest(uri.scheme());
  if ((scheme != "http" && scheme != "https") || uri.host().empty()) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("\"{}\" is not a web address.", url),
                "Give an address that starts with http:// or https://.");
  }
  return uri;
}

bool is_https(const web::uri& uri) {
  return from_cpprest(uri.scheme()) == "https";
}

// The errors leave out the text, which may hold a password.
web::web_proxy parse_proxy(const std::string& text) {
  const utility::string_t url = to_cpprest(text.find("://") == std::string::npos ? "http://" + text : text);
  const web::uri uri = web::uri::validate(url) ? web::uri(url) : web::uri();
  if (from_cpprest(uri.scheme()) != "http" || uri.host().empty() || uri.port() > UINT16_MAX) {
    throw Error(ErrorCode::kInvalidArgument, "The proxy's address cannot be understood.",
                "Write it as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with % escapes in the password.");
  }
  web::uri_builder address;
  address.set_scheme(uri.scheme()).set_host(uri.host()).set_port(uri.port() > 0 ? uri.port() : kDefaultProxyPort);
  web::web_proxy proxy(address.to_uri());
  if (const utility::string_t& user = uri.user_info(); !user.empty()) {
    const size_t colon = std::min(user.find(':'), user.size());
    proxy.set_credentials(
        {web::uri::decode(user.substr(0, colon)), web::uri::decode(user.substr(std::min(colon + 1, user.size())))});
  }
  return proxy;
}

web::web_proxy proxy_for(const web::uri& uri, const std::string& given) {
  const std::string host = from_cpprest(uri.host());
  if (is_loopback_host(host) || bypasses_proxy(host, proxy_variable("NO_PROXY"))) return web::web_proxy::disabled;
  const std::string proxy = !given.empty() ? given : proxy_variable(is_https(uri) ? "HTTPS_PROXY" : "HTTP_PROXY");
  // Only Windows has settings to discover. Elsewhere this means no proxy.
  if (proxy.empty()) return web::web_proxy::use_auto_discovery;
  return parse_proxy(proxy);
}

web::http::client::http_client client_for(const web::uri& uri, const ClientRequest& request) {
  web::http::client::http_client_config config;
  config.set_proxy(proxy_for(uri, request.proxy));
  config.set_validate_certificates(true);
  config.set_timeout(std::min(request.timeout, kLongestTimeout));
  // cpprestsdk's own redirects lose the sink, keep the first proxy, and hand credentials to any host.
  config.set_max_redirects(0);
  return {uri.authority(), config};
}

// One request and its reply. cpprestsdk's threads reach the caller's callbacks through it until it is closed.
class Transfer : public std::enable_shared_from_this<Transfer> {
 public:
  Transfer(const ClientRequest& request, web::uri uri) : request_(request), uri_(std::move(uri)) {}

  ResponseHead run(const SinkChooser& choose_sink) {
    ResponseHead head;
    bool answered = false;
    web::http::client::http_client client = client_for(uri_, request_);
    try {
      const web::http::http_response response = await(client.request(make_request(), cancellation_.get_token()));
      answered = true;
      head = {response.status_code(), from_cpprest(response.headers())};
      call_back([&] { sink_ = choose_sink(head); });
      sink_chosen_.set();
      await(response.content_ready());
      // WinHTTP takes a connection that closes early for the end of the body.
      if (received_ < promised_size(response)) throw web::http::http_exception("the body is short");
    } catch (const std::exception& error) {
      close();
      if (request_.progress != nullptr) request_.progress->check();
      throw describe(error, answered);
    }
    close();
    return head;
  }

 private:
  web::http::http_response await(const pplx::task<web::http::http_response>& task) {
    if (request_.progress == nullptr) return task.get();
    const auto promise = std::make_shared<std::promise<web::http::http_response>>();
    std::future<web::http::http_response> outcome = promise->get_future();
    task.then([promise](const pplx::task<web::http::http_response>& ended) {
      try {
        promise->set_value(ended.get());
      } catch (...) {
        promise->set_exception(std::current_exception());
      }
    });
    while (outcome.wait_for(kCancelPoll) != std::future_status::ready) {
      if (!request_.progress->should_stop()) continue;
      cancellation_.cancel();
      request_.progress->check();
    }
    return outcome.get();
  }

  web::http::http_request make_request() {
    web::http::http_request request(to_cpprest(request_.method));
    // cpprestsdk would send a fragment too.
    request.set_request_uri(web::uri_builder(uri_.resource()).set_fragment({}).to_uri());
    request.headers() = to_cpprest(request_.headers);
    const std::shared_ptr<Transfer> self = shared_from_this();
    if (request_.body != nullptr && request_.body->size() != 0) {
      request.set_body(stream_reading_from([self](MutableBytes into) { return self->upload(into); }),
                       request_.body->size());
    }
    request.set_response_stream(stream_writing_to([self](Bytes piece) { return self->download(piece); }));
    return request;
  }

  uint64_t promised_size(const web::http::http_response& response) const {
    const web::http::status_code status = response.status_code();
    const bool has_body =
        request_.method != "HEAD" && status != status_codes::NoContent && status != status_codes::NotModified;
    // Chunks override a length (RFC 9112, 6.3).
    const bool has_chunks = response.headers().has(web::http::header_names::transfer_encoding);
    return has_body && !has_chunks ? response.headers().content_length() : 0;
  }

  // Reading nothing makes cpprestsdk give the request up.
  pplx::task<size_t> upload(MutableBytes into) {
    size_t size = 0;
    const bool succeeded = call_back([&] {
      size = request_.body->read_at(sent_, into);
      sent_ += size;
      if (request_.on_upload) request_.on_upload(sent_, request_.body->size());
    });
    return pplx::task_from_result<size_t>(succeeded ? size : 0);
  }

  // The first piece may arrive before run() has seen the head.
  pplx::task<size_t> download(Bytes piece) {
    return pplx::create_task(sink_chosen_).then([self = shared_from_this(), piece] {
      if (!self->call_back([&] { self->sink_(piece); })) throw web::http::http_exception("the sink failed");
      self->received_ += piece.size();
      return piece.size();
    });
  }

  bool call_back(const std::function<void()>& callback) {
    const std::lock_guard lock(mutex_);
    if (closed_ || callback_failure_) return false;
    try {
      callback();
    } catch (...) {
      callback_failure_ = std::current_exception();
    }
    last_progress_ = Clock::now();
    return !callback_failure_;
  }

  // Throws what a callback threw.
  void close() {
    std::unique_lock lock(mutex_);
    closed_ = true;
    sink_ = nullptr;
    const std::exception_ptr failure = std::exchange(callback_failure_, nullptr);
    lock.unlock();
    sink_chosen_.set();
    if (failure) std::rethrow_exception(failure);
  }

  Error describe(const std::exception& error, bool answered) const {
    const std::string server = from_cpprest(uri_.host()) + (uri_.port() > 0 ? fmt::format(":{}", uri_.port()) : "");
    // Each platform has its own codes for a timeout, so the clock decides.
    if (Clock::now() - last_progress_ + kTimerSlack >= std::min(request_.timeout, kLongestTimeout)) {
      return {ErrorCode::kDeadline, fmt::format("{} was silent for {} s.", server, request_.timeout.count()),
              "Check that the server is working, and try again."};
    }
    if (answered) {
      return {ErrorCode::kUnreadable, fmt::format("The reply from {} was cut off.", server),
              "Try again, and read the server's log if it happens again."};
    }
    return {ErrorCode::kNotFound,
            fmt::format("No reply came from {} ({}).", server, trim(narrow_to_utf8(as_bytes(error.what())))),
            "Check the address, and that the server is running."};
  }

  const ClientRequest& request_;
  const web::uri uri_;
  const pplx::task_completion_event<void> sink_chosen_;
  const pplx::cancellation_token_source cancellation_;
  std::mutex mutex_;
  bool closed_ = false;
  std::exception_ptr callback_failure_;
  Clock::time_point last_progress_ = Clock::now();
  uint64_t sent_ = 0;
  uint64_t received_ = 0;
  BodySink sink_;
};

// A redirect from https to http is not followed.
std::optional<web::uri> redirect_target(const web::uri& from, const ResponseHead& head) {
  constexpr int kRedirects[] = {status_codes::MovedPermanently, status_codes::Found, status_codes::SeeOther,
                                status_codes::TemporaryRedirect, status_codes::PermanentRedirect};
  const std::optional<std::string_view> location = head.headers.get("Location");
  if (!location || std::ranges::count(kRedirects, head.status) == 0) return std::nullopt;
  const utility::string_t escaped = to_cpprest(escape_url(*location));
  if (!web::uri::validate(escaped)) return std::nullopt;
  web::uri target = parse_url(from_cpprest(from.resolve_uri(escaped)));
  if (is_https(from) && !is_https(target)) return std::nullopt;
  return target;
}

Headers without_credentials(const Headers& headers) {
  Headers kept;
  for (const Header& header : headers) {
    if (!equals_ignoring_case(header.name, "Authorization")) kept.set(header.name, header.value);
  }
  return kept;
}

}  // namespace

ResponseHead send(const ClientRequest& request, const SinkChooser& choose_sink) {
  ClientRequest hop = request;
  web::uri uri = parse_url(request.url);
  for (int redirects = 0;; ++redirects) {
    std::optional<web::uri> next;
    ResponseHead reply = std::make_shared<Transfer>(hop, uri)->run([&](const ResponseHead& head) -> BodySink {
      if (request.method == "GET" && redirects < kMaxRedirects) next = redirect_target(uri, head);
      if (next) return [](Bytes) {};
      return choose_sink(head);
    });
    if (!next) return reply;
    if (next->authority() != uri.authority()) hop.headers = without_credentials(hop.headers);
    uri = *next;
  }
}

void check_proxy(const std::string& proxy) {
  parse_proxy(proxy);
}

Response send(const ClientRequest& request) {
  std::string body;
  ResponseHead head = send(request, [&](const ResponseHead&) { return [&](Bytes piece) { body += as_text(piece); }; });
  return {head.status, std::move(head.headers), std::move(body)};
}

}  // namespace etwlens::http
