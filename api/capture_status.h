#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "decoder/base/error.h"

namespace etwlens::api {

// What the service says about recording.
struct CaptureStatus {
  struct Source {
    std::string name;
    std::optional<Error> obstacle;  // why it is unavailable
  };
  // Events lost at each stage since the service started.
  struct Loss {
    uint64_t kernel = 0;
    uint64_t queue = 0;
    uint64_t store = 0;
  };

  std::vector<Source> sources;
  Loss lost;
};

}  // namespace etwlens::api
