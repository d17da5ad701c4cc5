#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "decoder/base/error.h"
#include "service/host/scm_api.h"

namespace etwlens::host {

// What runs as the service. One thread makes it, calls it and destroys it.
class Hosted {
 public:
  virtual ~Hosted() = default;

  virtual void suspend() = 0;
  virtual void resume() = 0;
  // False if something hangs. It is then never destroyed.
  virtual bool stop(std::chrono::milliseconds patience) = 0;
};

struct Deadlines {
  std::chrono::milliseconds start = std::chrono::minutes(5);  // a start after a crash has traces to recover
  std::chrono::milliseconds stop = std::chrono::seconds(15);
  std::chrono::milliseconds suspend = std::chrono::milliseconds(1500);  // Windows allows two seconds
  std::chrono::milliseconds progress = std::chrono::milliseconds(500);  // between two reports
};

using HostedFactory = std::function<std::unique_ptr<Hosted>()>;

// Is the service until Windows stops it, or it fails. A failure goes to the Event Log and to `on_failure`, and makes
// Windows start it again. Work that hung may outlive the call, so end the process without running destructors.
// Throws kInvalidArgument if Windows did not start this process as a service.
void run_as_service(DispatcherApi& dispatcher, const HostedFactory& make,
                    const std::function<void(const Error&)>& on_failure, const Deadlines& deadlines = {});

}  // namespace etwlens::host
