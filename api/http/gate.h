#pragma once

#include <mutex>
#include <vector>

#include "api/http/server.h"

namespace etwlens::http {

// Keeps requests waiting until there is a handler, so that a port can be taken before the work of starting.
class Gate {
 public:
  void pass(const std::shared_ptr<Exchange>& exchange);
  // Once. Those that wait are handled on the caller's thread.
  void open(Handler handler);

 private:
  std::mutex mutex_;
  Handler handler_;
  std::vector<std::shared_ptr<Exchange>> waiting_;
};

}  // namespace etwlens::http
