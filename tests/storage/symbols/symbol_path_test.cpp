#include "storage/symbols/symbol_path.h"

#include <random>

#include <doctest/doctest.h>

#include "decoder/base/text.h"
#include "storage/os/folder.h"
#include "storage/symbols/untrusted_names.h"
#include "tests/support/errors.h"

namespace etwlens::storage {
namespace {

// As "store:a>b": the kind, the last part of the location, and where it keeps its files.
std::string outline_of(const std::vector<SymbolPlace>& places) {
  std::string text;
  for (const SymbolPlace& place : places) {
    text += std::array{" folder:", " store:", " server:"}.at(static_cast<size_t>(place.kind));
    text += base_name(place.location);
    if (!place.keeps_in.empty()) text.append(">").append(base_name(place.keeps_in));
  }
  return std::string(trim(text));
}

TEST_CASE("a symbol path is read as debuggers read it") {
  const auto outline = [](std::string_view path) { return outline_of(parse_symbol_path(path)); };
  CHECK(outline(" ; ;").empty());
  CHECK(outline("a; \"b c\" ;") == "folder:a folder:b c");
  CHECK(outline("SRV*a*b*HTTPS://host/s/") == "store:a store:b>a server:s>a");
  CHECK(outline("symsrv*symsrv.dll*a*http://host/s") == "store:a server:s>a");
  CHECK(outline("srv**http://host/s;http://host/t") == "server:s server:t");
  CHECK(outline("x;cache*c;y;srv*http://host/s") == "folder:x store:c folder:y>c server:s>c");
  CHECK(outline(R"(srv*\\host\share*a*http://host/s)") == "store:share store:a server:s>a");
  CHECK(parse_symbol_path("srv*").at(0).location == kMicrosoftSymbolServer);
  CHECK(parse_symbol_path("a").at(0).location == os::absolute_path("a"));
}

TEST_CASE("a faulty symbol path is refused by its element, and a password is not repeated") {
  const auto detail = [](std::string_view path) {
    return testing::error_from([&] { parse_symbol_path(path); }).detail();
  };
  CHECK(testing::contains(detail("a;svr*b"), "\"svr*b\""));
  CHECK(testing::contains(detail("srv*ftp://host"), "not an http"));
  CHECK(testing::contains(detail("cache*http://host"), "as a cache"));
  CHECK_FALSE(testing::contains(detail("srv*http://bob:secret@host/s"), "secret"));
}

TEST_CASE("of a symbol path from the environment, only the places on this machine count") {
  const auto places = parse_offline_symbol_path(R"(srv*a*https://host/s;odd*x;\\host\share;srv*;b)");
  CHECK(outline_of(places) == "store:a folder:b");
  CHECK(places.at(0).is_offline);
}

TEST_CASE("any symbol path is refused, or means the same once it is absolute") {
  constexpr std::array kParts = {"srv", "cache", "symsrv", "*", "*", "*", ";", "a", "http://h/s", "\"", " ", "/b"};
  std::mt19937 random(4);
  for (int round = 0; round < 1000; ++round) {
    std::string path;
    for (auto count = random() % 8; count > 0; --count) path += kParts.at(random() % kParts.size());
    std::vector<SymbolPlace> places;
    try {
      places = parse_symbol_path(path);
    } catch (const Error&) {
      continue;
    }
    CHECK_MESSAGE(parse_symbol_path(absolute_symbol_path(path)) == places, path);
  }
}

TEST_CASE("a path from a trace is opened only if it is a plain one on a drive") {
  const auto local = [](std::string_view path) { return drive_path_of(path, R"(C:\Windows)").value_or("refused"); };
  CHECK(local(R"(D:\Program Files\app.exe)") == R"(D:\Program Files\app.exe)");
  CHECK(local(R"(\systemroot\System32\hal.dll)") == R"(C:\Windows\System32\hal.dll)");
  CHECK(local(R"(\??\C:\a/b.sys)") == R"(C:\a\b.sys)");
  for (const char* path : {R"(\\host\share\a.dll)", "//host/a.dll", R"(\\.\pipe\a)", R"(\\?\C:\a.dll)",
                           R"(\??\UNC\host\a.dll)", R"(\Device\Mup\host\a.dll)", R"(C:\a\..\b.dll)", R"(C:\a\COM1.dll)",
                           R"(C:\nul .dll)", R"(C:\a.dll:stream)", "C:a.dll", "a.dll", R"(C:\)", ""}) {
    CHECK_MESSAGE(local(path) == "refused", path);
  }
  CHECK(is_plain_file_name("combase.dll"));
  CHECK(url_segment("a b#%+.pdb") == "a%20b%23%25%2B.pdb");
}

}  // namespace
}  // namespace etwlens::storage
