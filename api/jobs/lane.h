#pragma once

namespace etwlens::api {

// Each lane has its own workers, so that none can starve another.
enum class Lane {
  kInstant,  // about the service itself; never waits for a trace
  kQuick,    // look-ups and pages of lists
  kLong,     // imports, SQL, decodes
  kStream,   // replies that last as long as the client listens
};

constexpr bool can_become_job(Lane lane) {
  return lane == Lane::kQuick || lane == Lane::kLong;
}

}  // namespace etwlens::api
