#include "api/http/client.h"

#include <cstdio>
#include <cstdlib>
#include <future>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "api/http/url.h"
#include "tests/api/http/handlers.h"
#include "tests/support/errors.h"

namespace etwlens::http {
namespace {

using namespace testing;

std::string url_of(const Server& server, std::string_view target = "/") {
  return fmt::format("http://127.0.0.1:{}{}", server.port(), target);
}

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* const before = std::getenv(name)) before_ = before;
    set(value);
  }
  ~ScopedVariable() { set(before_); }

 private:
  void set(const std::string& value) const {
#ifdef _WIN32
    _putenv_s(name_, value.c_str());
#else
    setenv(name_, value.c_str(), 1);
#endif
  }

  const char* name_;
  std::string before_;
};

TEST_CASE("the client uploads in pieces and reports its progress") {
  const Server server({}, echo);
  std::string body;
  for (int number = 0; number < 50'000; ++number) body += std::to_string(number);
  const MemorySource source(as_bytes(body));
  std::vector<double> progress;
  const Response reply =
      send({.method = "POST",
            .url = url_of(server, "/a b?c=[é]&d=%20"),
            .body = &source,
            .on_upload = [&](uint64_t sent, uint64_t total) { progress.push_back(double(sent) / double(total)); }});
  CHECK(reply.status == 200);
  CHECK((reply.body == "POST /a%20b?c=%5B%C3%A9%5D&d=%20 " + body + '.'));
  REQUIRE(progress.size() > 2);
  CHECK(progress.back() == 1.0);
}

TEST_CASE("the client sees the refusal of a large upload") {
  const Server server({}, [](const ExchangePtr& exchange) { exchange->reply({401, {{"X-Why", "token"}}, "no"}); });
  const ByteBuffer body(16 << 20);
  const MemorySource source(body);
  const Response reply = send({.method = "POST", .url = url_of(server), .body = &source});
  CHECK(reply.status == 401);
  CHECK(reply.headers.get("x-why") == "token");
  CHECK(reply.body == "no");
}

TEST_CASE("the client passes a reply on while it arrives, and notices if it is cut off") {
#ifdef _WIN32
  if (std::getenv("WINEPREFIX") != nullptr) {
    std::puts("SKIPPED: Wine's WinHTTP holds chunks back, and does not miss the last one");
    return;
  }
#endif
  ManualServer server;
  Mailbox<std::string> pieces;
  auto answering = std::async(std::launch::async, [&] {
    const auto stream = server.requests.take()->reply_stream(200, {});
    stream->write("first");
    CHECK(pieces.take() == "first");
  });
  const Error error = error_from([&] {
    send({.url = url_of(*server.server)},
         [&](const ResponseHead&) { return [&](Bytes piece) { pieces.put(std::string(as_text(piece))); }; });
  });
  answering.get();
  CHECK(error.code() == ErrorCode::kUnreadable);
}

TEST_CASE("the client notices a reply that is shorter than it says") {
  const Server server({}, [](const ExchangePtr& exchange) { exchange->reply_stream(200, {{"Content-Length", "9"}}); });
  CHECK(error_from([&] { send({.url = url_of(server)}); }).code() == ErrorCode::kUnreadable);
  CHECK(send({.method = "HEAD", .url = url_of(server)}).status == 200);
}

TEST_CASE("the client keeps a fragment to itself") {
  const Server server({}, echo);
  CHECK(send({.url = url_of(server, "/a?b=1#c")}).body == "GET /a?b=1 .");
}

TEST_CASE("what the client's callbacks throw reaches the caller") {
  const Server server({}, echo);
  const auto fail = [](auto&&...) { throw Error(ErrorCode::kDiskFull, "The disk is full.", "Free some."); };
  const MemorySource source(as_bytes("body"));
  const ClientRequest upload = {.method = "POST", .url = url_of(server), .body = &source, .on_upload = fail};
  CHECK(error_from([&] { send(upload); }).code() == ErrorCode::kDiskFull);
  CHECK(error_from([&] { send({.url = url_of(server)}, [&](const ResponseHead&) { return fail; }); }).code() ==
        ErrorCode::kDiskFull);
}

TEST_CASE("the client says why there is no reply") {
  ManualServer server;
  const ClientRequest request = {.url = url_of(*server.server), .timeout = std::chrono::seconds(1)};
  CHECK(error_from([&] { send(request); }).code() == ErrorCode::kDeadline);
  server.server.reset();
  CHECK(error_from([&] { send({.url = request.url}); }).code() == ErrorCode::kNotFound);
  CHECK(error_from([] { send({.url = "127.0.0.1/a"}); }).code() == ErrorCode::kInvalidArgument);
}

TEST_CASE("the client follows redirects, and keeps its credentials from other servers") {
  const auto show_credentials = [](const ExchangePtr& exchange) {
    exchange->reply({200, {}, std::string(exchange->head().headers.get("Authorization").value_or("none"))});
  };
  const Server other({}, show_credentials);
  const Server server({}, [&](const ExchangePtr& exchange) {
    const std::string& target = exchange->head().target;
    if (target == "/end") return show_credentials(exchange);
    const std::string location = target == "/near" ? "end" : target == "/far" ? url_of(other) : target;
    exchange->reply({302, {{"Location", location}}, "moved"});
  });
  const Headers credentials = {{"Authorization", "secret"}};
  CHECK(send({.url = url_of(server, "/near"), .headers = credentials}).body == "secret");
  CHECK(send({.url = url_of(server, "/far"), .headers = credentials}).body == "none");
  CHECK(send({.url = url_of(server, "/loop")}).status == 302);
}

TEST_CASE("the client uses the proxy, but never for loopback") {
  const Server proxy({}, [](const ExchangePtr& exchange) {
    const RequestHead& head = exchange->head();
    exchange->reply({200, {}, fmt::format("via proxy: {}{}", *head.headers.get("Host"), head.target)});
  });
  const Server server({}, echo);
  const ScopedVariable use("http_proxy", url_of(proxy));
  const ScopedVariable exceptions("no_proxy", "nothing.invalid");
  CHECK(send({.url = "http://symbols.invalid:8080/a"}).body == "via proxy: symbols.invalid:8080/a");
  CHECK(send({.url = url_of(server)}).body == "GET / .");
}

TEST_CASE("hosts are told apart by whole labels") {
  CHECK(is_loopback_host("LocalHost"));
  CHECK(is_loopback_host("[::1]"));
  CHECK(is_loopback_host("127.0.0.2"));
  CHECK_FALSE(is_loopback_host("127.example"));
  CHECK(bypasses_proxy("a.Corp.example", "other, .corp.example"));
  CHECK(bypasses_proxy("corp.example", "corp.example"));
  CHECK(bypasses_proxy("anything", "*"));
  CHECK_FALSE(bypasses_proxy("notcorp.example", "corp.example,,"));
}

TEST_CASE("escaping a URL keeps its escapes and its IPv6 host") {
  CHECK(escape_url("http://[::1]:80/[a]%41%4") == "http://[::1]:80/%5Ba%5D%41%254");
  CHECK(escape_url("/a b?next=http://c|d") == "/a%20b?next=http://c%7Cd");
}

}  // namespace
}  // namespace etwlens::http
