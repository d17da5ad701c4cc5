#include "api/http/gate.h"

#include <utility>

namespace etwlens::http {

void Gate::pass(const std::shared_ptr<Exchange>& exchange) {
  {
    const std::lock_guard lock(mutex_);
    if (!handler_) return waiting_.push_back(exchange);
  }
  handler_(exchange);
}

void Gate::open(Handler handler) {
  {
    const std::lock_guard lock(mutex_);
    handler_ = std::move(handler);
  }
  for (const std::shared_ptr<Exchange>& exchange : std::exchange(waiting_, {})) handler_(exchange);
}

}  // namespace etwlens::http
