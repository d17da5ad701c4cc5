#pragma once

#include <chrono>
#include <stdexcept>
#include <thread>

#include <nlohmann/json.hpp>

#include "tests/support/api/test_api.h"
#include "tests/support/errors.h"

namespace etwlens::testing {

constexpr std::chrono::milliseconds kShortDeadline{300};
constexpr std::chrono::milliseconds kAmpleDeadline{60'000};

template <typename Condition>
void eventually(const Condition& condition) {
  for (const auto due = std::chrono::steady_clock::now() + kAmpleDeadline; !condition();) {
    if (std::chrono::steady_clock::now() > due) throw std::runtime_error("waited in vain");
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

// Calls by paths below /api/v1.
struct ProbeApi : TestApi {
  api::Json get(const std::string& path) { return json({"GET", "/api/v1" + path}); }
  api::Json post(const std::string& path, const std::string& body = "") {
    return json({"POST", "/api/v1" + path, body});
  }
  int status(const std::string& method, const std::string& path) { return send({method, "/api/v1" + path}).status; }

  // True if the call fails with that status and a remedy, and says `words`. Otherwise it throws the reply.
  bool refuses(const std::string& method, const std::string& path, int status, std::string_view words) {
    const http::Response reply = send({method, "/api/v1" + path});
    if (reply.status != status || !contains(reply.body, words) ||
        api::Json::parse(reply.body).value("remedy", "").empty()) {
      throw std::runtime_error(path + ": " + reply.body);
    }
    return true;
  }
};

}  // namespace etwlens::testing
