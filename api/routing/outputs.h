#pragma once

#include <memory>

#include "api/http/exchange.h"
#include "api/routing/reply.h"
#include "decoder/base/progress.h"

namespace etwlens::api {

// Adds to a response's body, and starts sending only when that has grown: a short reply stays an ordinary one, and an
// early failure can still become a problem.
class StreamingOutput final : public Output {
 public:
  StreamingOutput(http::Exchange& exchange, http::Response& response, const Progress& progress)
      : exchange_(exchange), response_(response), progress_(progress) {}

  void write(std::string_view text) override;
  void flush() override;
  // Ends the reply if it has started. If not, the response holds all of it.
  [[nodiscard]] bool finish();

 private:
  http::Exchange& exchange_;
  http::Response& response_;
  const Progress& progress_;
  std::unique_ptr<http::ReplyStream> stream_;
};

// Keeps a job's result in memory.
class CollectingOutput final : public Output {
 public:
  CollectingOutput(std::string& body, const Progress& progress) : body_(body), progress_(progress) {}

  void write(std::string_view text) override;

 private:
  std::string& body_;
  const Progress& progress_;
};

}  // namespace etwlens::api
