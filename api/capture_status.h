#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "decoder/base/error.h"
#include "decoder/base/time.h"

namespace etwlens::api {

// What was lost at each stage. The kernel also loses whole buffers, and does not say how many events they held.
struct CaptureLoss {
  uint64_t kernel = 0;
  uint64_t kernel_buffers = 0;
  uint64_t queue = 0;
  uint64_t store = 0;

  CaptureLoss& operator+=(const CaptureLoss& more) {
    kernel += more.kernel;
    kernel_buffers += more.kernel_buffers;
    queue += more.queue;
    store += more.store;
    return *this;
  }
};

struct SessionInfo {
  enum class State { kRunning, kRestarting, kStopped };
  struct Source {
    std::string name;
    uint64_t events = 0;
  };

  std::string id;
  std::string kind;   // "live" or "replay"
  std::string trace;  // the newest; empty until it has started once
  State state = State::kRunning;
  bool is_always_on = false;
  bool persist = false;
  FileTime started;
  std::optional<FileTime> stopped;
  std::optional<Nanos> duration;
  uint64_t max_bytes = 0;
  std::optional<Nanos> max_age;
  uint64_t restarts = 0;
  uint64_t queued_bytes = 0;
  std::vector<Source> sources;
  CaptureLoss lost;
  std::vector<std::string> ignored;
  std::vector<std::string> warnings;
  std::optional<Error> problem;  // why it is restarting
  std::string stop_reason;
};

// What the service says about recording.
struct CaptureStatus {
  struct Source {
    std::string name;
    std::optional<Error> obstacle;  // why it is unavailable
  };

  std::vector<Source> sources;
  CaptureLoss lost;                         // since the service started
  std::vector<SessionInfo> sessions;        // those that have not stopped
  std::optional<Error> always_on_obstacle;  // why no always-on session is recording
};

}  // namespace etwlens::api
