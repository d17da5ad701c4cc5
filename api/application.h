#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/capture_status.h"
#include "api/forward_status.h"
#include "api/routes/page.h"
#include "api/routing/call.h"

namespace etwlens::api {

struct ApplicationOptions {
  std::string data_folder;  // private, and locked by the caller
  std::string upload_folder;
  std::optional<std::string> fixed_token;
  std::vector<PageFile> page;
  std::function<CaptureStatus()> capture_status;
  std::function<ForwardStatus()> forward_status = [] { return ForwardStatus(); };
  LaneLimits lanes;
  Jobs::Retention job_retention;
};

// The API without its listener: the route table with the service's own routes, tokens, workers and jobs. Destroy the
// listener first, then this, which cancels and waits for all work, and only then what the handlers use.
class Application {
 public:
  explicit Application(const ApplicationOptions& options);

  // Add routes before the first request.
  RouteTable& routes() { return routes_; }
  Credentials& credentials() { return credentials_; }
  void handle(std::shared_ptr<http::Exchange> exchange) { begin_call(services_, std::move(exchange)); }

 private:
  RouteTable routes_;
  Credentials credentials_;
  Jobs jobs_;
  Traffic traffic_;
  CallServices services_;
  Lanes lanes_;  // last, so that its threads end before what they use
};

}  // namespace etwlens::api
