#include "service/config/config.h"

#include <random>

#include <doctest/doctest.h>

#include "decoder/base/text.h"
#include "storage/os/file.h"
#include "tests/support/errors.h"
#include "tests/support/temp_folder.h"

namespace etwlens::config {
namespace {

using testing::contains;
using testing::error_from;

constexpr std::string_view kExample = R"({
  // Für Bob
  "version": 1,
  "port": 7400,
  "log_level": "warning",
  "min_free_bytes": "2GB",
  "always_on": { /* more than the default */
    "profile": "default",
    "sources": ["network"],
    "max_bytes": "500MB",
    "max_age": "7d"
  }
})";

Config parse_text(std::string_view text) {
  return parse(as_bytes(text), "my.json");
}

TEST_CASE("without a configuration the service records the default profile on port 7380") {
  const testing::TempFolder folder;
  for (const Config& config : {load({}, folder.path()), parse_text(""), parse_text("// none\n"), parse_text("{}"),
                               parse_text(R"({"always_on": true})")}) {
    CHECK(config.port == 7380);
    CHECK(config.always_on.value().is_empty());
  }
}

TEST_CASE("each setting of a configuration reaches the service") {
  const Config config = parse_text(kExample);
  CHECK(config.log_level == log::Level::kWarning);
  const service::Settings settings = to_settings(config, "data");
  CHECK(settings.port == 7400);
  CHECK(settings.always_on->profile == "default");
  CHECK(settings.always_on->sources == std::vector<std::string>{"network"});
  CHECK(settings.retention.min_free_bytes == uint64_t{2} << 30);
  CHECK(settings.retention.max_bytes == 500 << 20);
  CHECK(settings.retention.max_age == 7 * 86'400 * kNanosPerSecond);
  CHECK_FALSE(parse_text(R"({"always_on": false})").always_on);
  CHECK_FALSE(parse_text(R"({"always_on": {"enabled": false, "profile": "cpu"}})").always_on);
}

TEST_CASE("a configuration means the same with a BOM, in UTF-16 and with Windows' line ends") {
  std::string crlf;
  for (const char letter : kExample) crlf += letter == '\n' ? "\r\n" : std::string(1, letter);
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char16_t unit : utf8_to_utf16(crlf)) {
    little += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
    big += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
  }
  for (const std::string& saved : {crlf, "\xEF\xBB\xBF" + crlf, little, little.substr(2), big}) {
    CHECK(describe(parse_text(saved)) == describe(parse_text(kExample)));
  }
}

TEST_CASE("symbols need no network unless the configuration or an option names a server") {
  CHECK(to_settings(parse_text("{}"), "data").symbols.path.empty());
  const Config config = parse_text(R"({"symbols": {"path": "srv*http://a.invalid", "microsoft": true,
    "proxy": "bob:secret@proxy:3128", "max_cache_bytes": "1MB"}})");
  const storage::SymbolSettings settings = to_settings(config, "data").symbols;
  CHECK(settings.path == "srv*http://a.invalid;srv*https://msdl.microsoft.com/download/symbols");
  CHECK(settings.max_cache_bytes == 1 << 20);
  CHECK(contains(describe(config), "symbols.proxy: proxy:3128\n"));
  CHECK(config.symbols.overridden_by({.path = ""}).whole_path() == "srv*https://msdl.microsoft.com/download/symbols");
  CHECK(contains(error_from([] { parse_text(R"({"symbols": {"proxy": "socks5://a"}})"); }).detail(), "proxy"));
}

TEST_CASE("an error in a configuration names the file, the line and the fix") {
  struct Case {
    const char* text;
    const char* detail;
    const char* remedy;
  };
  const std::vector<Case> cases = {
      {"{\n\"prot\": 1}", "line 2: There is no setting \"prot\"", "Did you mean port?"},
      {"{\"always_on\": {\n\n\"max_byte\": 1}}", "line 3: There is no setting", "always_on.max_bytes?"},
      {"{\"port\": 1,\n\"port\": 2}", "line 2: \"port\" is already set on line 1", "Keep one"},
      {"{\"always_on\": {\"profile\":\n\"C:\\Users\"}}", "line 2: A text has a single backslash", "twice"},
      {"{\"always_on\": {\"profile\":\n\"C:\\users\"}}", "line 2: A text has a single backslash", "twice"},
      {"{\"always_on\": {\"profile\":\n\"C:\\temp\"}}", "line 2: The value of always_on.profile", "twice"},
      {"{\n\"port\": 1, // last\n\n}", "line 2: A comma follows", "Remove that comma"},
      {"{\"always_on\": {\"sources\":\n[\"cpu\",\n]}}", "line 2: A comma follows", "Remove that comma"},
      {"{\n\"port\": 1\n\"log_level\": \"info\"}", "line 2: A comma is missing", "Put a comma"},
      {"{\n\"port\": 1", "line 2: The file ends too soon", "Close each"},
      {"{\nport: 1}", "line 2: This is not valid JSON", "double quotes"},
      {"{\n\"always_on\": False}", "line 2: This is not valid JSON", "lower case"},
      {"{}\n{}", "line 2: This is not valid JSON", "double quotes"},
      {"[]", "line 1: The file does not hold a JSON object", "braces"},
      {"{\"novel\": 1,\n\"version\": 2}", "line 2: The setting version is 2", "newer etwlens"},
      {"{\n\"port\": 70000}", "line 2: The setting port cannot be", "0 to 65535"},
      {"{\"port\": 1,\n\"log_level\": \"port\"}", "line 2: The setting log_level", "info, warning or error"},
      {"{\"always_on\": {\n\"max_bytes\": 500}}", "line 2: The setting always_on.max_bytes", "at least 8MB"},
      {"{\"always_on\": {\n\"max_age\": 7}}", "line 2: ", "7d"},
      {"{\n\"min_free_bytes\": \"lots\"}", "line 2: ", "MB"},
      {"{\"always_on\": {\"providers\": [{\"name\": \"a\"},\n{\"nmae\": 1}]}}", "line 2: There is no",
       "providers.name?"},
  };
  for (const Case& bad : cases) {
    const Error error = error_from([&] { parse_text(bad.text); });
    INFO(error.detail(), " ", error.remedy());
    CHECK(error.code() == ErrorCode::kInvalidArgument);
    CHECK(error.detail().starts_with(std::string("my.json, ") + bad.detail));
    CHECK(contains(error.remedy(), bad.remedy));
  }
  const std::string deep = R"({"a":)" + std::string(100'000, '[');
  CHECK(contains(error_from([&] { parse_text(deep); }).detail(), "nests more than 32 levels"));
}

TEST_CASE("a damaged configuration is read or refused by name, whatever the damage") {
  std::mt19937 random(3);
  for (int round = 0; round < 300; ++round) {
    std::string text(kExample);
    for (int change = 0; change <= round % 3; ++change) {
      text[random() % text.size()] = round % 2 == 0 ? static_cast<char>(random()) : "{}[],\"\\/*"[random() % 9];
    }
    try {
      parse_text(text);
    } catch (const Error& error) {
      CHECK(error.detail().starts_with("my.json"));
      CHECK(is_utf8(error.detail()));
    }
  }
}

TEST_CASE("the configuration is the one given, else the data folder's, and one that Notepad misnamed is noticed") {
  const testing::TempFolder folder;
  os::write_file_atomically(folder.file("config.json.txt"), as_bytes(R"({"port": 1})"));
  CHECK(contains(error_from([&] { load({}, folder.path()); }).remedy(), "Rename"));
  os::write_file_atomically(folder.file("config.json"), as_bytes(R"({"port": 2})"));
  CHECK(load({}, folder.path()).port == 2);
  CHECK(load(folder.file("config.json.txt"), folder.path()).port == 1);
  CHECK(error_from([&] { load(folder.file("missing.json"), folder.path()); }).code() == ErrorCode::kNotFound);
}

}  // namespace
}  // namespace etwlens::config
