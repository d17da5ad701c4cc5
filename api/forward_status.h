#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "decoder/base/error.h"
#include "decoder/base/time.h"

namespace etwlens::api {

// How the forwarding of one table stands.
struct ForwardedTable {
  std::string name;
  // Both outlast a restart.
  uint64_t sent = 0;
  uint64_t expired = 0;

  uint64_t backlog = 0;
  Nanos lag = 0;
  uint64_t failures = 0;
  bool is_failing = false;
};

// What the service says about forwarding.
struct ForwardStatus {
  struct Failure {
    FileTime time;
    Error error;
  };

  // Without a table, it could not start.
  bool is_failing() const { return tables.empty() || std::ranges::any_of(tables, &ForwardedTable::is_failing); }

  std::string host;
  std::string shard;  // empty if forwarding is off
  std::vector<ForwardedTable> tables;
  std::optional<Failure> last_failure;
};

}  // namespace etwlens::api
