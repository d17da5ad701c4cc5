#include "api/http/server.h"

#include <cstdio>
#include <random>

#include <doctest/doctest.h>

#include "tests/api/http/handlers.h"
#include "tests/api/http/raw_client.h"
#include "tests/support/errors.h"

namespace etwlens::http {
namespace {

using namespace testing;
using std::chrono::milliseconds;

constexpr std::string_view kGet = "GET / HTTP/1.1\r\n\r\n";

std::string answer_to(const Server& server, std::string_view request) {
  RawClient client(server.port());
  client.send(request);
  return client.read_until_closed();
}

void check_problem(const std::string& reply, const std::string& status) {
  CHECK(reply.starts_with("HTTP/1.1 " + status));
  CHECK(contains(reply, "Content-Type: application/problem+json"));
  CHECK(contains(reply, "\"remedy\":\""));
}

TEST_CASE("the handler gets the head, and may answer later from another thread") {
  ManualServer server;
  RawClient client(server.port());
  client.send("PUT /a HTTP/1.1\r\nX-Name: one\r\nx-name:\ttwo\r\nX-Latin: \xe9\r\nContent-Length: 5000000000\r\n\r\n");
  const ExchangePtr exchange = server.requests.take();
  const RequestHead& head = exchange->head();
  CHECK(head.method == "PUT");
  CHECK(head.peer == "127.0.0.1");
  CHECK(head.content_length == 5'000'000'000U);
  CHECK(head.headers.get("X-NAME") == "one, two");
  CHECK(head.headers.get("X-Latin") == "é");

  exchange->reply({201, {{"X-Text", "a\r\nSet-Cookie: b"}}, "first"});
  exchange->reply({500, {}, "second"});
  const std::string reply = client.read_until_closed();
  CHECK(reply.starts_with("HTTP/1.1 201 Created\r\n"));
  CHECK(contains(reply, "X-Text: a  Set-Cookie: b\r\n"));
  CHECK(reply.ends_with("\r\n\r\nfirst"));
}

TEST_CASE("every target and method reaches the handler as it was sent") {
  const Server server({}, echo);
  for (const std::string line : {"GET /a?b=[1]|{2}", "GET /%zz?a=%", "GET /../%2e%2e", "GET /\xc3\xa9\xff", "GET /a b",
                                 "GET //other/", "OPTIONS *", "TRACE /"}) {
    CHECK(answer_to(server, line + " HTTP/1.0\r\n\r\n").ends_with("\r\n\r\n" + line + " ."));
  }
}

TEST_CASE("a connection serves several requests, also when they are sent at once") {
  const Server server({}, echo);
  RawClient client(server.port());
  client.send("POST /1 HTTP/1.1\r\nContent-Length: 2\r\n\r\nabHEAD /2 HTTP/1.1\r\n\r\n");
  client.read_until("POST /1 ab.");
  CHECK(contains(client.read_until("\r\n\r\n"), "Content-Length: 9"));
  client.send("GET /3 HTTP/1.1\r\nConnection: close\r\n\r\n");
  CHECK(client.read_until_closed().starts_with("HTTP/1.1 200"));
}

TEST_CASE("a whole URL as the target names the host") {
  ManualServer server;
  RawClient client(server.port());
  client.send("GET HTTP://localhost:1/a?b=//c HTTP/1.1\r\nHost: other\r\n\r\n");
  const ExchangePtr exchange = server.requests.take();
  CHECK(exchange->head().target == "/a?b=//c");
  CHECK(exchange->head().headers.get("Host") == "localhost:1");
}

TEST_CASE("a reply is dated, and the connection closes if any of its options says so") {
  const std::string reply = answer_to(Server({}, echo), "GET / HTTP/1.1\r\nConnection: TE, Close\r\n\r\n");
  CHECK(contains(reply, "\r\nConnection: close\r\n"));
  CHECK((contains(reply, "\r\nDate: ") && contains(reply, " GMT\r\n")));
}

TEST_CASE("an HTTP/1.0 client is sent neither 100 Continue nor chunks") {
  CHECK(answer_to(Server({}, echo), "POST / HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\na")
            .starts_with("HTTP/1.1 200"));
  const Server streaming({}, [](const ExchangePtr& exchange) { exchange->reply_stream(200, {})->finish(); });
  check_problem(answer_to(streaming, "GET / HTTP/1.0\r\n\r\n"), "400");
}

TEST_CASE("a malformed head is refused as a problem") {
  const Server server({}, echo);
  for (const char* request : {"nonsense\r\n\r\n", "GET / HTTP/9.9\r\n\r\n", "GET / HTTP/1.1\r\nno colon\r\n\r\n",
                              "GET / HTTP/1.1\r\nName : a\r\n\r\n", "GET / HTTP/1.1\r\nName: a\r\n folded: b\r\n\r\n",
                              "\x16\x03\x01", "POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
                              "POST / HTTP/1.1\r\nContent-Length: 99999999999999999999\r\n\r\n",
                              "POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
                              "POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
                              "POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n"}) {
    CAPTURE(request);
    check_problem(answer_to(server, request), "400");
  }
}

TEST_CASE("a damaged request never stops the server") {
  const Server server({.head_timeout = milliseconds(10), .stall_timeout = milliseconds(10)}, echo);
  const std::string sound =
      "POST /a HTTP/1.0\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nab\r\n0\r\nA: b\r\n\r\n";
  std::mt19937 random(1);
  size_t answered = 0;
  for (int round = 0; round < 100; ++round) {
    std::string request = sound;
    request[random() % request.size()] = static_cast<char>(random());
    const std::string reply = answer_to(server, request);
    CHECK((reply.empty() || reply.starts_with("HTTP/1.1 ")));
    CHECK_FALSE(contains(reply, "HTTP/1.1 500"));
    if (!reply.empty()) ++answered;
  }
  CHECK(answered > 0);
}

TEST_CASE("the size of a head is bounded") {
  const Server server({.max_head_bytes = 1000}, echo);
  CHECK(answer_to(server, "GET /" + std::string(900, 'a') + " HTTP/1.0\r\n\r\n").starts_with("HTTP/1.1 200"));
  check_problem(answer_to(server, "GET /" + std::string(9000, 'a') + " HTTP/1.0\r\n\r\n"), "431");
}

TEST_CASE("the number of connections is bounded") {
  const Server server({.max_connections = 1}, echo);
  RawClient first(server.port());
  RawClient second(server.port());
  RawClient third(server.port());
  CHECK(third.read_until_closed().empty());
  second.send(kGet);
  check_problem(second.read_until_closed(), "503");
  first.send(kGet);
  CHECK(first.read_until("GET / .").starts_with("HTTP/1.1 200"));
}

TEST_CASE("a client that is slow with its head, or idle, is cut off") {
  const Server impatient({.head_timeout = milliseconds(50)}, echo);
  CHECK(answer_to(impatient, "").empty());
  CHECK(answer_to(impatient, "GET / HTTP/1.1\r\nHost:").empty());
  CHECK(answer_to(Server({.idle_timeout = milliseconds(50)}, echo), kGet).ends_with("GET / ."));
}

TEST_CASE("a handler that throws gives a 500, and one that lets go cuts the connection") {
  check_problem(
      answer_to(Server({}, [](const ExchangePtr&) { throw std::logic_error("bug"); }), "GET / HTTP/1.0\r\n\r\n"),
      "500");
  CHECK(answer_to(Server({}, [](const ExchangePtr&) {}), kGet).empty());
}

TEST_CASE("the owner learns that the client has gone") {
  Mailbox<std::string> news;
  ManualServer server;
  auto client = std::make_unique<RawClient>(server.port());
  client->send(kGet);
  const ExchangePtr answered = server.requests.take();
  answered->on_client_gone([&] { news.put("answered"); });
  answered->reply({200, {}, "done"});
  client->read_until("done");

  client->send(kGet);
  const ExchangePtr waiting = server.requests.take();
  waiting->on_client_gone([&] { news.put("waiting"); });
  client.reset();
  CHECK(news.take() == "waiting");
  waiting->on_client_gone([&] { news.put("asked late"); });
  CHECK(news.take() == "asked late");
}

TEST_CASE("a taken port fails loudly and its owner keeps serving") {
  const Server owner({}, echo);
  const Error error = error_from([&] { const Server second({.port = owner.port()}, echo); });
  CHECK(error.code() == ErrorCode::kConflict);
  CHECK(contains(error.detail(), std::to_string(owner.port())));
  CHECK(answer_to(owner, "GET / HTTP/1.0\r\n\r\n").starts_with("HTTP/1.1 200"));
}

TEST_CASE("a port can be taken again at once, while old connections linger") {
  ManualServer first;
  const uint16_t port = first.port();
  RawClient client(port);
  client.send(kGet);
  const ExchangePtr exchange = first.requests.take();
  first.server.reset();
  CHECK(answer_to(Server({.port = port}, echo), "GET / HTTP/1.0\r\n\r\n").starts_with("HTTP/1.1 200"));
}

TEST_CASE("the server also listens on the IPv6 loopback") {
  if (!RawClient::machine_has_ipv6()) {
    std::puts("SKIPPED: this machine has no ::1");
    return;
  }
  ManualServer server;
  RawClient client(server.port(), "::1");
  client.send(kGet);
  CHECK(server.requests.take()->head().peer == "::1");
}

TEST_CASE("stopping waits for no client, and what outlives the server stays safe") {
  ManualServer server;
  const RawClient silent(server.port());
  RawClient uploading(server.port());
  uploading.send("POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nabc");
  const ExchangePtr upload = server.requests.take();
  std::optional<Error> failure;
  upload->read_body(
      9, [](Bytes) {}, [&](std::optional<Error> error) { failure = std::move(error); });
  RawClient listening(server.port());
  listening.send(kGet);
  const auto stream = server.requests.take()->reply_stream(200, {});

  server.server.reset();
  REQUIRE(failure);
  CHECK(failure->code() == ErrorCode::kCancelled);
  upload->reply({});
  CHECK(error_from([&] { stream->write("late"); }).code() == ErrorCode::kCancelled);
  CHECK(uploading.read_until_closed().empty());
}

}  // namespace
}  // namespace etwlens::http
