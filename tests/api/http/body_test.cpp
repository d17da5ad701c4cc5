#include <future>
#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "api/http/server.h"
#include "tests/api/http/handlers.h"
#include "tests/api/http/raw_client.h"
#include "tests/support/errors.h"

namespace etwlens::http {
namespace {

using namespace testing;
using std::chrono::milliseconds;

constexpr std::string_view kGetWithoutBody = "GET / HTTP/1.1\r\n\r\n";
constexpr std::string_view kChunkedPost = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
constexpr std::string_view kLastChunk = "0\r\n\r\n";
// Far more than the system's socket buffers hold.
constexpr uint64_t kLarge = 128 << 20;

std::string post_of(uint64_t length, std::string_view more_headers = "") {
  return fmt::format("POST / HTTP/1.1\r\nContent-Length: {}\r\n{}\r\n", length, more_headers);
}

// A request that has reached the handler.
struct Conversation {
  explicit Conversation(std::string_view request, const ServerOptions& options = {})
      : server(options), client(std::make_unique<RawClient>(server.port())) {
    client->send(request);
    exchange = server.requests.take();
  }

  void accept_body(
      uint64_t max_bytes, BodySink sink = [](Bytes) {}) {
    exchange->read_body(max_bytes, std::move(sink),
                        [this](std::optional<Error> failure) { ends.put(std::move(failure)); });
  }

  ErrorCode failure() { return ends.take().value().code(); }

  Mailbox<std::optional<Error>> ends;
  ManualServer server;
  std::unique_ptr<RawClient> client;
  ExchangePtr exchange;
};

TEST_CASE("a slow sink slows an upload, and all of it arrives") {
  for (const bool chunked : {false, true}) {
    CAPTURE(chunked);
    std::promise<void> release;
    uint64_t received = 0;
    Conversation talk(chunked ? fmt::format("{}{:x}\r\n", kChunkedPost, kLarge) : post_of(kLarge));
    talk.accept_body(kLarge, [&received, released = release.get_future().share()](Bytes piece) {
      released.wait();
      received += piece.size();
    });
    uint64_t sent = talk.client->send_until_blocked(kLarge);
    CHECK(sent < kLarge / 2);
    release.set_value();
    for (int tries = 0; tries < 100 && sent < kLarge; ++tries) sent += talk.client->send_until_blocked(kLarge - sent);
    if (chunked) talk.client->send(fmt::format("\r\n{}", kLastChunk));
    CHECK_FALSE(talk.ends.take());
    CHECK(received == kLarge);
  }
}

TEST_CASE("chunks give the same body however they are cut") {
  const Server server({}, echo);
  RawClient client(server.port());
  std::mt19937 random(2);
  for (int round = 0; round < 20; ++round) {
    std::string body;
    std::string request(kChunkedPost);
    for (auto chunks = random() % 5; chunks > 0; --chunks) {
      const std::string chunk(1 + random() % 300, "ab\r\n0"[random() % 5]);
      request += fmt::format("{:X}{}\r\n{}\r\n", chunk.size(), round % 2 == 0 ? ";name=value" : "", chunk);
      body += chunk;
    }
    request += round % 3 == 0 ? "0\r\nTrailer: yes\r\n\r\n" : kLastChunk;
    for (size_t at = 0, size = 0; at < request.size(); at += size) {
      size = 1 + random() % 40;
      client.send(request.substr(at, size));
    }
    client.read_until("\r\n\r\n");
    CHECK(client.read_until(".") == "POST / " + body + '.');
  }
}

TEST_CASE("broken chunks are unreadable") {
  for (const char* chunks : {"zz\r\n", "-1\r\n", "1\r\nab\r\n", "10000000000000000\r\n"}) {
    Conversation talk(std::string(kChunkedPost) + chunks);
    talk.accept_body(kLarge);
    CHECK(talk.failure() == ErrorCode::kUnreadable);
  }
}

TEST_CASE("a body that nobody accepted is not read, and its sender still sees the refusal") {
  Conversation talk(post_of(kLarge));
  CHECK(talk.client->send_until_blocked(kLarge) < kLarge / 2);
  talk.exchange->reply({401, {}, "no"});
  talk.client->send(std::string(8 << 20, 'x'));
  const std::string reply = talk.client->read_until_closed();
  CHECK(reply.starts_with("HTTP/1.1 401"));
  CHECK(contains(reply, "Connection: close"));
}

TEST_CASE("100 Continue is sent only when the body is accepted") {
  Conversation talk(post_of(3, "Expect: 100-continue\r\n"));
  SUBCASE("accepted") {
    talk.accept_body(3);
    CHECK(talk.client->read_until("\r\n\r\n") == "HTTP/1.1 100 Continue\r\n\r\n");
    talk.client->send("abc");
    CHECK_FALSE(talk.ends.take());
  }
  SUBCASE("too large") {
    talk.accept_body(2);
    CHECK(talk.failure() == ErrorCode::kTooLarge);
    talk.exchange->reply({413, {}, ""});
    CHECK(talk.client->read_until_closed().starts_with("HTTP/1.1 413"));
  }
}

TEST_CASE("an upload that fails says why") {
  const std::string begun = fmt::format("{}3\r\nabc\r\n", kChunkedPost);
  SUBCASE("it passes the limit") {
    Conversation talk(begun);
    talk.accept_body(2);
    CHECK(talk.failure() == ErrorCode::kTooLarge);
  }
  SUBCASE("the sink throws, and the answer still gets through") {
    Conversation talk(begun);
    talk.accept_body(kLarge, [](Bytes) { throw Error(ErrorCode::kDiskFull, "The disk is full.", "Free some."); });
    CHECK(talk.failure() == ErrorCode::kDiskFull);
    talk.exchange->reply({507, {}, ""});
    CHECK(talk.client->read_until_closed().starts_with("HTTP/1.1 507"));
  }
  SUBCASE("the client stalls") {
    Conversation talk(begun, {.stall_timeout = milliseconds(50)});
    talk.accept_body(kLarge);
    CHECK(talk.failure() == ErrorCode::kDeadline);
  }
  SUBCASE("the client leaves") {
    Conversation talk(begun);
    talk.accept_body(kLarge);
    talk.client.reset();
    CHECK(talk.failure() == ErrorCode::kCancelled);
  }
}

TEST_CASE("each write of a stream is sent at once, and only a finished stream looks complete") {
  Conversation talk(kGetWithoutBody);
  auto stream = talk.exchange->reply_stream(200, {{"Content-Type", "text/event-stream"}});
  CHECK(contains(talk.client->read_until("\r\n\r\n"), "Content-Type: text/event-stream"));
  stream->write("");
  stream->write("event");
  CHECK(talk.client->read_until("event\r\n") == "5\r\nevent\r\n");
  SUBCASE("finished") {
    stream->finish();
    stream.reset();
    CHECK(talk.client->read_until("\r\n\r\n") == kLastChunk);
  }
  SUBCASE("dropped") {
    stream.reset();
    CHECK(talk.client->read_until_closed().empty());
  }
}

TEST_CASE("a client that does not read holds up the stream's writer, and is then cut off") {
  Conversation talk(kGetWithoutBody, {.stall_timeout = milliseconds(200)});
  const auto stream = talk.exchange->reply_stream(200, {});
  const std::string piece(1 << 20, 'x');
  uint64_t written = 0;
  const Error error = error_from([&] {
    for (; written < kLarge; written += piece.size()) stream->write(piece);
  });
  CHECK(error.code() == ErrorCode::kCancelled);
  CHECK(written < kLarge / 2);
}

TEST_CASE("a quiet stream learns that its client has gone") {
  Mailbox<bool> gone;
  std::unique_ptr<ReplyStream> stream;
  const Server server({}, [&](const ExchangePtr& exchange) {
    exchange->on_client_gone([&] { gone.put(true); });
    stream = exchange->reply_stream(200, {});
  });
  {
    RawClient client(server.port());
    client.send(kGetWithoutBody);
    client.read_until("\r\n\r\n");
  }
  gone.take();
  CHECK(error_from([&] { stream->write("late"); }).code() == ErrorCode::kCancelled);
}

}  // namespace
}  // namespace etwlens::http
