#include <algorithm>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "api/log.h"
#include "api/printable.h"
#include "tests/support/api/test_api.h"
#include "tests/support/errors.h"

namespace etwlens::api {
namespace {

using testing::contains;
using testing::error_from;

struct GuardedApi : testing::TestApi {
  GuardedApi() : TestApi({.page = {{"/index.html", "text/html", "<p>page"}}}) {
    routes().add({.method = "POST",
                  .path = "/things/{id}",
                  .parameters = {{"name", schema::text()}},
                  .body = Body::file(100),
                  .status = 204,
                  .handler = [](const Request&) { return Reply(); }});
  }

  int status_with(const http::Headers& headers) { return send({"GET", "/api/v1/status", "", headers}).status; }
  http::Response sign_in(const std::string& code) {
    return send({"POST", "/api/v1/sign-in", Json{{"code", code}}.dump(), {authorization(Scope::kOpen)}});
  }
};

TEST_CASE_FIXTURE(GuardedApi, "only peers on this machine are served") {
  CHECK(send({.method = "GET", .target = "/healthz", .peer = "::1"}).status == 200);
  CHECK(send({.method = "GET", .target = "/healthz", .peer = "192.0.2.1"}).status == 403);
}

TEST_CASE_FIXTURE(GuardedApi, "the Host must be a loopback name") {
  for (const char* host : {"127.0.0.1", "LOCALHOST:9000", "[::1]", "[::1]:7380"}) {
    CHECK(status_with({{"Host", host}}) == 200);
  }
  for (const char* host : {"", "other.example", "127.0.0.1.other.example", "localhost:80@other.example",
                           "127.0.0.1:7380, other.example", "127.0.0.11", "localhost:1:2", "7380"}) {
    CAPTURE(host);
    CHECK(status_with({{"Host", host}}) == 403);
  }
}

TEST_CASE_FIXTURE(GuardedApi, "an Origin must be our own") {
  CHECK(status_with({{"Origin", "http://127.0.0.1:7380"}}) == 200);
  for (const char* origin : {"null", "", "http://127.0.0.1:7381", "https://127.0.0.1:7380", "http://other.example"}) {
    CAPTURE(origin);
    CHECK(status_with({{"Origin", origin}}) == 403);
  }
}

TEST_CASE_FIXTURE(GuardedApi, "only the whole token in its header counts") {
  const std::string token = read_token(folder(), Scope::kControl);
  CHECK(token.size() == 64);
  CHECK(status_with({{"Authorization", "bearer  " + token}}) == 200);
  for (const std::string& value : {token, "Basic " + token, "Bearer " + token.substr(0, 63), "Bearer " + token + '0',
                                   "Bearer x" + token.substr(1), std::string("Bearer ")}) {
    CHECK(status_with({{"Authorization", value}}) == 401);
  }
  const http::Response response =
      send({"GET", "/api/v1/status?token=" + token, "", {authorization(Scope::kOpen), {"Cookie", "token=" + token}}});
  CHECK(response.status == 401);
  CHECK(response.headers.get("WWW-Authenticate"));
}

TEST_CASE_FIXTURE(GuardedApi, "every route of the table is guarded before its body is read") {
  std::vector<std::string> open;
  for (const Route& route : routes().all()) {
    CAPTURE(route.path);
    const auto refusal = [&](const http::Header& header) {
      const auto exchange = begin({route.method, route.path, "body", {header}});
      return exchange->body_was_read() ? 0 : exchange->response().status;
    };
    CHECK(refusal({"Host", "other.example"}) == 403);
    CHECK(refusal({"Origin", "null"}) == 403);
    if (refusal(authorization(Scope::kOpen)) != 401) open.push_back(route.path);
    CHECK((refusal(authorization(Scope::kRead)) == 403) == (route.scope == Scope::kControl));
  }
  CHECK(open == std::vector<std::string>{"/", "/healthz", "/api/v1/sign-in"});
  CHECK(send({"GET", "/nothing", "", {authorization(Scope::kOpen)}}).status == 401);
  CHECK(send({"GET", "/%2e%2e/token"}).status == 404);
}

TEST_CASE_FIXTURE(GuardedApi, "every reply has the security headers, and none has a cookie or CORS") {
  for (const char* target : {"/", "/api/v1/status", "/nothing", "/%zz"}) {
    const http::Headers headers = send({"GET", target, "", {{"Origin", "http://127.0.0.1:7380"}}}).headers;
    CHECK(headers.get("Cache-Control") == "no-store");
    CHECK(headers.get("X-Content-Type-Options") == "nosniff");
    const std::string_view policy = headers.get("Content-Security-Policy").value_or("");
    CHECK(contains(policy, "default-src 'none'"));
    CHECK(contains(policy, "frame-ancestors 'none'"));
    CHECK_FALSE(contains(policy, "unsafe"));
    CHECK_FALSE(headers.get("Set-Cookie"));
    CHECK_FALSE(headers.get("Access-Control-Allow-Origin"));
  }
}

TEST_CASE_FIXTURE(GuardedApi, "a sign-in code works once, and gives no more than its maker had") {
  for (const Scope scope : {Scope::kRead, Scope::kControl}) {
    const Json made = json({"POST", "/api/v1/sign-in-codes", "", {authorization(scope)}});
    const std::string code = made["code"];
    CHECK(made["url"] == "http://127.0.0.1:7380/#code=" + code);
    CHECK(status_with({{"Authorization", "Bearer " + code}}) == 401);
    CHECK(Json::parse(sign_in(code).body)["token"] == read_token(folder(), scope));
    CHECK(sign_in(code).status == 401);
  }
}

TEST_CASE("sign-in codes expire, and a reader's cannot crowd out an administrator's") {
  const testing::TempFolder folder;
  Credentials credentials(folder.path(), std::nullopt);
  const std::string control = credentials.new_code(Scope::kControl);
  const std::string oldest = credentials.new_code(Scope::kRead);
  for (size_t count = 0; count < Credentials::kMaxCodes; ++count) credentials.new_code(Scope::kRead);
  CHECK_THROWS_AS(credentials.redeem(oldest), Error);
  CHECK(credentials.redeem(control).scope == Scope::kControl);

  const std::string late = credentials.new_code(Scope::kControl);
  CHECK_THROWS_AS(credentials.redeem(late, Credentials::Clock::now() + Credentials::kCodeLifetime), Error);
}

TEST_CASE_FIXTURE(GuardedApi, "rotation voids one token and its codes, and lasts") {
  const http::Header old = authorization(Scope::kControl);
  const http::Header reader = authorization(Scope::kRead);
  const std::string code = json({"POST", "/api/v1/sign-in-codes"})["code"];
  const std::string fresh = json({"POST", "/api/v1/tokens/rotate"})["token"];
  CHECK(status_with({old}) == 401);
  CHECK(sign_in(code).status == 401);
  CHECK(status_with({{"Authorization", "Bearer " + fresh}}) == 200);
  CHECK(status_with({reader}) == 200);
  CHECK(Credentials(folder(), std::nullopt).scope_of(fresh) == Scope::kControl);

  json({"POST", "/api/v1/tokens/rotate?scope=read"});
  CHECK(status_with({reader}) == 401);
}

TEST_CASE("a fixed token is neither stored nor rotated, and an empty token file opens nothing") {
  const testing::TempFolder folder;
  Credentials credentials(folder.path(), "fixed");
  CHECK(credentials.scope_of("fixed") == Scope::kControl);
  CHECK(error_from([&] { read_token(folder.path(), Scope::kControl); }).code() == ErrorCode::kNotFound);
  CHECK(error_from([&] { credentials.rotate(Scope::kControl); }).code() == ErrorCode::kConflict);

  os::write_file_atomically(token_path(folder.path(), Scope::kControl), as_bytes("\xef\xbb\xbfsaved\r\n"));
  CHECK(Credentials(folder.path(), std::nullopt).scope_of("saved") == Scope::kControl);
  os::write_file_atomically(token_path(folder.path(), Scope::kControl), as_bytes("\n"));
  CHECK_THROWS_AS(Credentials(folder.path(), std::nullopt), Error);
}

TEST_CASE_FIXTURE(GuardedApi, "each control call leaves one audit line, without secrets or raw control characters") {
  const std::string token = read_token(folder(), Scope::kControl);
  std::string fresh;
  {
    const log::Session session(folder());
    send({"POST", "/api/v1/things/a\x1b[2J?name=two%0Alines", "x"});
    send({"POST", "/api/v1/things/b?token=" + token});
    send({"POST", "/api/v1/things/c", "", {authorization(Scope::kRead)}});
    send({"POST", "/api/v1/things/d", "", {authorization(Scope::kOpen)}});
    send({"GET", "/api/v1/status"});
    fresh = json({"POST", "/api/v1/tokens/rotate"})["token"];
  }
  const std::string audit(as_text(os::read_file(folder() + "/audit.log", 10'000)));
  CHECK(std::ranges::count(audit, '\n') == 4);
  CHECK(contains(audit, R"(POST "/api/v1/things/a\u001b[2J" status=204 peer=127.0.0.1 token=control)"));
  CHECK(contains(audit, R"({"name":"two\nlines"})"));
  CHECK(contains(audit, "status=403 peer=127.0.0.1 token=read"));
  CHECK_FALSE(contains(audit, token));
  CHECK_FALSE(contains(audit, fresh));
}

TEST_CASE("printable text keeps letters and escapes what steers a terminal") {
  CHECK(printable("C:\\Daten ü 記録 😀") == "C:\\Daten ü 記録 😀");
  CHECK(printable("a\r\n\t\x1b\x7f") == R"(a\r\n\t\u001b\u007f)");
  CHECK(printable("\xc2\x9b\xe2\x80\xa8") == R"(\u009b\u2028)");
  CHECK(printable("\x9b\xff\xe2\x80") == R"(\x9b\xff\xe2\x80)");
}

}  // namespace
}  // namespace etwlens::api
