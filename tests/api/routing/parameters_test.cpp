#include <random>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "api/routing/paging.h"
#include "decoder/base/byte_writer.h"
#include "tests/support/api/test_api.h"
#include "tests/support/errors.h"

namespace etwlens::api {
namespace {

using testing::contains;
using testing::TestCall;

// /echo answers with its checked arguments, and /numbers pages 0 to count - 1.
struct EchoApi : testing::TestApi {
  EchoApi() {
    using namespace schema;
    const Fields parameters = {{"pid", integer(0, UINT32_MAX)},
                               {"deep", boolean()},
                               with_default({"view", choice({"summary", "calls"})}, "summary"),
                               {"name", text()},
                               {"provider", guid()},
                               {"from", schema::time()},
                               {"tids", array(integer())},
                               {"replay", object({required({"trace", text()}), {"speed", number(0, 100)}})},
                               {"images", array(object({required({"base", address()})}))}};
    const auto echo = [](const Request& request) { return request.json(); };
    routes().add({.method = "POST", .path = "/echo", .parameters = parameters, .body = Body::json(), .handler = echo});
    routes().add({.method = "POST",
                  .path = "/sql",
                  .parameters = {required({"sql", text(), "The query."})},
                  .body = Body::json_or_text("sql"),
                  .handler = echo});
    routes().add({.method = "GET",
                  .path = "/numbers/{of}",
                  .parameters = {required({"count", integer(0, 20'000)})},
                  .reply = page(integer()),
                  .handler = [](const Request& request) {
                    return page_by_index(request, request.get<size_t>("count"), [](size_t index) { return index; });
                  }});
  }

  Json echo(const std::string& query, const std::string& body = "") {
    return json({"POST", "/api/v1/echo?" + query, body});
  }

  void check_refused(const TestCall& call, std::string_view words) {
    const http::Response response = send(call);
    INFO(call.target, " ", call.body.substr(0, 80), " gave ", response.body);
    CHECK(response.status == 400);
    CHECK(contains(response.body, words));
  }
};

TEST_CASE_FIXTURE(EchoApi, "a query, a form and JSON give the same arguments") {
  const std::string query =
      "pid=0x10&deep=True&view=CALLS&name=a+%C3%BC&provider={3D6FA8D0-FE05-11D0-9DDA-00C04FD7BA7C}&from=-5m&tids=1,-2"
      "&replay.trace=7&replay.speed=0.5&images=[{\"base\":\"fffff803`00001000\"}]";
  const std::string body = R"({"pid":16,"deep":true,"view":"calls","name":"a ü",)"
                           R"("provider":"3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c","from":"-5m","tids":[1,-2.0],)"
                           R"("replay":{"trace":"7","speed":0.5},"images":[{"base":"0xfffff80300001000"}]})";
  const Json expected = echo("", body);
  CHECK(expected["images"][0]["base"] == 0xfffff80300001000);
  CHECK(expected["name"] == "a ü");
  CHECK(echo(query) == expected);
  CHECK(echo("", query) == expected);
  CHECK(echo("pid=4", R"({"deep":false})")["pid"] == 4);
  CHECK(echo("")["view"] == "summary");
  CHECK(echo("", R"({"tids":5})")["tids"] == Json::array({5}));
}

TEST_CASE("a handler reads arguments in their own types") {
  const Arguments arguments(Json::parse(R"({"pid":4294967295,"tid":null,"none":null,"names":["a","b"],
      "images":[{"base":18446735290516377600}],"provider":"3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c"})"));
  CHECK(arguments.find<uint32_t>("pid") == UINT32_MAX);
  CHECK_FALSE(arguments.find<uint32_t>("tid"));
  CHECK(arguments.get<std::vector<Arguments>>("none").empty());
  CHECK(arguments.get<std::vector<std::string>>("names") == std::vector<std::string>{"a", "b"});
  CHECK(arguments.get<std::vector<Arguments>>("images").at(0).get<uint64_t>("base") == 18446735290516377600U);
  CHECK(arguments.get<Guid>("provider") == "3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c"_guid);
  CHECK_THROWS(arguments.has("undeclared"));
}

TEST_CASE_FIXTURE(EchoApi, "unknown, repeated, missing and malformed parameters are refused by name") {
  for (const auto& [query, words] : std::initializer_list<std::pair<std::string, const char*>>{
           {"pdi=4", "Did you mean pid?"},
           {"replay.trace=1&replay.sped=2", "Did you mean replay.speed?"},
           {"pid=1&pid=1", "twice"},
           {"replay=x&replay.trace=1", "twice"},
           {"replay.speed=1", "replay.trace is missing"},
           {"pid=-1", "from 0 to 4294967295"},
           {"pid=4294967296", "from 0 to 4294967295"},
           {"pid=1.5", "whole number"},
           {"pid=", "whole number"},
           {"deep=maybe", "true or false"},
           {"view=call", "summary or calls"},
           {"provider=kernel", "GUID"},
           {"from=5", "add ns to a ts"},
           {"tids=1,x", "tids[1]"},
           {"replay.trace=1&replay.speed=nan", "a number"},
           {"images=[{\"base\":\"401000\"}]", "starts with 0x"},
           {"name=%zz", "two hex digits"},
           {"name=%f", "two hex digits"},
           {"name=%ff", "UTF-8"},
           {"name=a%00b", "UTF-8"}}) {
    check_refused({"POST", "/api/v1/echo?" + query}, words);
  }
  check_refused({"POST", "/api/v1/echo?pid=1", R"({"pid":2})"}, "twice");
  check_refused({"POST", "/api/v1/echo", R"({"pid":1,"pid":2})"}, "twice");
  check_refused({"POST", "/api/v1/echo", R"({"name":["a"]})"}, "name cannot be");
  check_refused({"POST", "/api/v1/sql"}, "sql is missing");
}

TEST_CASE_FIXTURE(EchoApi, "bodies are read as editors and shells leave them") {
  const Json expected = {{"sql", "SELECT 'ü'"}};
  for (const std::string& text : {expected.dump(), std::string("SELECT 'ü'\r\n")}) {
    ByteWriter writer;
    writer.u16(0xfeff).utf16_string(text);
    const std::string utf16(as_text(writer.view().first(writer.size() - 2)));
    for (const std::string& body : {text, "\xef\xbb\xbf" + text, utf16, utf16.substr(2)}) {
      CHECK(json({"POST", "/api/v1/sql", body}) == expected);
    }
  }
  CHECK(echo("", R"('{"pid":4}')")["pid"] == 4);
  CHECK(send({"POST", "/api/v1/sql", "SELECT 1"}).headers.get("Content-Type") == "application/json; charset=utf-8");
  check_refused({"POST", "/api/v1/sql", "SELECT '\xfc'"}, "charset=utf-8");
  check_refused({"POST", "/api/v1/sql", "{sql:SELECT 1}"}, "PowerShell");
  check_refused({"POST", "/api/v1/echo", "'{view:calls}'"}, "PowerShell");
  check_refused({"POST", "/api/v1/echo", R"({"name":"C:\Windows"})"}, "backslash");
  check_refused({"POST", "/api/v1/echo", "[1]"}, "not a JSON object");
  check_refused({"POST", "/api/v1/echo", "--x", {{"Content-Type", "multipart/form-data; boundary=x"}}},
                "--data-binary");
  check_refused({"GET", "/api/v1/status", "pid=4"}, "takes no body");
}

TEST_CASE_FIXTURE(EchoApi, "JSON is bounded in depth, count and size") {
  check_refused({"POST", "/api/v1/echo", "{\"tids\":" + std::string(100'000, '[')}, "levels deep");
  check_refused({"POST", "/api/v1/echo", Json{{"tids", std::vector<int>(10'001)}}.dump()}, "more than 10000 values");
  CHECK(send({"POST", "/api/v1/sql", std::string(Body::kMaxJsonBytes + 1, ' ')}).status == 413);
}

TEST_CASE_FIXTURE(EchoApi, "mutated requests are answered or refused, and never fail") {
  const std::string query = "pid=4&tids=1,2&replay.trace=a%20b&from=2024-05-01T12:00:00Z";
  const std::string body =
      R"({"view":"calls","images":[{"base":"0x1000"}],"deep":true,"name":"\u00fc","provider":null})";
  std::mt19937 random(2);
  for (int round = 0; round < 600; ++round) {
    TestCall call{"POST", "/api/v1/echo?" + query, body};
    std::string& text = round % 2 == 0 ? call.target : call.body;
    for (int edit = 0; edit < 2; ++edit) text[random() % text.size()] = static_cast<char>(random());
    const http::Response response = send(call);
    INFO(response.body);
    CHECK(response.status < 500);
    CHECK(Json::accept(response.body));
  }
}

TEST_CASE_FIXTURE(EchoApi, "cursors walk a list once, whatever the limit") {
  std::vector<size_t> seen;
  std::string cursor;
  for (int limit = 1; limit < 10; ++limit) {
    const Json page = json({"GET", "/api/v1/numbers/a?count=10&limit=" + std::to_string(limit) + "&cursor=" + cursor});
    for (const Json& item : page["items"]) seen.push_back(item.get<size_t>());
    if (page["next"].is_null()) break;
    cursor = page["next"];
  }
  CHECK(seen == std::vector<size_t>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
  CHECK(json({"GET", "/api/v1/numbers/a?count=500"})["items"].size() == kDefaultLimit);
  check_refused({"GET", "/api/v1/numbers/a?count=1&limit=10001"}, "from 1 to 10000");
}

TEST_CASE_FIXTURE(EchoApi, "a cursor works only with the request that it came from") {
  const std::string cursor = json({"GET", "/api/v1/numbers/a?count=10&limit=2"})["next"];
  for (const std::string& rest : {"a?count=11&cursor=" + cursor, "b?count=10&cursor=" + cursor,
                                  "a?count=10&cursor=" + cursor + '0', std::string("a?count=10&cursor=-")}) {
    check_refused({"GET", "/api/v1/numbers/" + rest}, "cursor");
  }
}

TEST_CASE_FIXTURE(EchoApi, "OpenAPI comes from the route table") {
  const Json document = json({"GET", "/api/v1/openapi.json"});
  const Json& paths = document.at("paths");
  for (const Route& route : routes().all()) CHECK(paths.contains(route.path));

  const Json& numbers = paths.at("/api/v1/numbers/{of}").at("get");
  CHECK(numbers.at("parameters").at(0).at("in") == "path");
  CHECK(numbers.at("parameters").at(1).at("required") == true);
  CHECK(numbers.at("parameters").at(2).at("schema").at("maximum") == kMaxLimit);
  CHECK(numbers.at("/responses/200/content/application~1json/schema/required"_json_pointer) ==
        Json::array({"items", "next"}));
  for (const char* status : {"202", "400", "401", "404", "429"}) CHECK(numbers.at("responses").contains(status));

  const Json& body = paths.at("/api/v1/echo").at("/post/requestBody/content/application~1json/schema"_json_pointer);
  CHECK(body.at("/properties/view/default"_json_pointer) == "summary");
  CHECK(body.at("/properties/images/items/required/0"_json_pointer) == "base");
  CHECK(paths.at("/healthz").at("get").at("security").empty());

  const Json leaves = document.flatten();
  for (const auto& leaf : leaves.items()) {
    if (!leaf.key().ends_with("$ref")) continue;
    CHECK(document.contains(Json::json_pointer(leaf.value().get<std::string>().substr(1))));
  }
}

}  // namespace
}  // namespace etwlens::api
