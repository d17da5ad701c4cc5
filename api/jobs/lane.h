#pragma once

namespace etwlens::api {

// Each lane has its own workers, so that none can starve another.
enum class Lane {
  kInstant,  // about the service itself; never waits for a trace, and never becomes a job
  kQuick,    // look-ups and pages of lists
  kLong,     // imports, SQL, decodes
};

}  // namespace etwlens::api
