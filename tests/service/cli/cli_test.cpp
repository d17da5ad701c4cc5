#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "service/cli/command_line.h"
#include "service/cli/table.h"

namespace etwlens::cli {
namespace {

using Words = std::vector<std::string>;

TEST_CASE("a command gets its options as they were typed") {
  std::optional<Values> got;
  const Command decode = {.name = "decode",
                          .options = {{"FILE", "", "", Option::Arity::kMany, true},
                                      {"--image", "PATH", "", Option::Arity::kMany},
                                      {"--view", "VIEW"},
                                      {"--json", "", "", Option::Arity::kFlag}},
                          .run = [&](const Values& values) {
                            got = values;
                            return ExitCode::kDenied;
                          }};
  const Command root = {.name = "etwlens", .subcommands = {{.name = "ipt", .subcommands = {decode}}}};
  CHECK(run_command_line(root, {"etwlens", "ipt", "decode", "--image", "a@1", "/one", "--image=b@2", "[x] y.etl",
                                "--json", "decode"}) == ExitCode::kDenied);
  REQUIRE(got);
  CHECK(got->all("FILE") == Words{"/one", "[x] y.etl", "decode"});
  CHECK(got->all("--image") == Words{"a@1", "b@2"});
  CHECK(got->has("--json"));
  CHECK_FALSE(got->find("--view"));
}

TEST_CASE("a table aligns wide characters and numbers, and escapes control characters") {
  const api::Json result = api::Json::parse(R"({"columns":["name","n","note"],
      "rows":[["記録",5,null],["ü\u001b",18446744073709551615,"a\nb"]]})");
  CHECK(to_table(result) ==
        "name     n                     note\n"
        "-------  --------------------  ----\n"
        "記録                        5  NULL\n"
        "ü\\u001b  18446744073709551615  a\\nb\n");
}

TEST_CASE("CSV quotes what needs it, and no text becomes a formula") {
  const api::Json result = api::Json::parse(R"({"columns":["=a","b"],
      "rows":[[-5,"-5"],["a-b"," @x"],["say \"hi\", ok","x;=1"],[null,""]]})");
  CHECK(to_csv(result) ==
        "\"'=a\",b\n"
        "-5,\"'-5\"\n"
        "a-b,\"' @x\"\n"
        "\"say \"\"hi\"\", ok\",\"x;=1\"\n"
        ",\"\"\n");
}

}  // namespace
}  // namespace etwlens::cli
