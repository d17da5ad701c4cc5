#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "api/forward_status.h"
#include "service/forward/settings.h"

namespace etwlens::rules {
class Rules;
}

namespace etwlens::storage {
class Store;
}

namespace etwlens::forward {

class CursorFile;

// Sends to ClickHouse while it lives. Each table has a thread, so that none waits for another's work or faults.
class Forwarder {
 public:
  // Without settings it does nothing. If it cannot start, status() says why, and the service goes on.
  // Without `rules` it sends no firings.
  Forwarder(std::optional<Settings> settings, storage::Store& store, const rules::Rules* rules);
  ~Forwarder();

  api::ForwardStatus status() const;

 private:
  class Worker;

  std::optional<Settings> settings_;
  std::optional<api::ForwardStatus::Failure> obstacle_;
  std::unique_ptr<CursorFile> cursors_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace etwlens::forward
