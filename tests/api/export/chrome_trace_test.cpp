#include "api/export/chrome_trace.h"

#include <cmath>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

namespace etwlens::api {

TEST_CASE("a Chrome trace is JSON with exact times, whatever its names and numbers") {
  struct : Output {
    std::string text;
    void write(std::string_view more) override { text += more; }
  } output;
  const std::string name = "a\"b\\c\n\xC3\xA9";
  ChromeTraceWriter trace(output);
  trace.name_thread({4, 8}, name);
  trace.slice({4, 8}, "call", name, {-5, 1'000'001}, {{"count", int64_t{3}}, {"file", name}});
  trace.instant({4, 8}, "gap", "lost", 1500);
  trace.counter(4, "MHz", 0, std::nan(""));
  trace.finish();

  const nlohmann::json events = nlohmann::json::parse(output.text).at("traceEvents");
  CHECK(events.at(0).at("args").at("name") == name);
  CHECK(events.at(1).at("ts") == -0.005);
  CHECK(events.at(1).at("dur") == 1000.006);
  CHECK(events.at(1).at("args") == nlohmann::json{{"count", 3}, {"file", name}});
  CHECK(events.at(2).at("ph") == "i");
  CHECK(events.at(3).at("args").at("value").is_null());
}

}  // namespace etwlens::api
