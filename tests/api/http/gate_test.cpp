#include "api/http/gate.h"

#include <doctest/doctest.h>

#include "tests/support/api/fake_exchange.h"

namespace etwlens::http {
namespace {

TEST_CASE("requests wait at a gate until it opens, and then pass at once") {
  Gate gate;
  const auto request = [&gate](const char* target) {
    gate.pass(std::make_shared<testing::FakeExchange>(RequestHead{.target = target}, ""));
  };
  request("/first");
  request("/second");
  std::string handled;
  gate.open([&handled](const std::shared_ptr<Exchange>& exchange) { handled += exchange->head().target; });
  CHECK(handled == "/first/second");
  request("/third");
  CHECK(handled == "/first/second/third");
}

}  // namespace
}  // namespace etwlens::http
