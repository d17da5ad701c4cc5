#pragma once

#include "decoder/base/progress.h"
#include "decoder/waits/scene.h"

namespace etwlens::api {

// The waits of this machine's threads. Any thread may call. Where there is no Windows, it throws kUnsupported.
class WaitControl {
 public:
  virtual ~WaitControl() = default;

  // Of one process and those that it waits for, or else of all.
  virtual waits::Scene traverse(std::optional<uint32_t> pid, Progress& progress) = 0;
};

}  // namespace etwlens::api
