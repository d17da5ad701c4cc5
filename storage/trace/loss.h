#pragma once

#include <cstdint>

#include "decoder/base/time.h"

namespace etwlens::storage {

// The values are stored.
enum class LossStage : uint8_t {
  kKernel = 0,  // the logger dropped them, or a file's buffers were unreadable
  kQueue = 1,   // they came faster than they could be stored
  kStore = 2,   // writing failed
};

// Events that are missing from some time within `range`. A file does not say when, so its range is all of time.
// With both counts zero, nothing was recorded in the range and nobody knows how much happened.
struct Loss {
  LossStage stage = LossStage::kKernel;
  TimeRange range;
  uint64_t events = 0;
  uint64_t buffers = 0;

  bool is_outage() const { return events == 0 && buffers == 0; }
};

struct LossTotal {
  // Events, by stage.
  uint64_t kernel = 0;
  uint64_t queue = 0;
  uint64_t store = 0;
  uint64_t buffers = 0;
  uint64_t outages = 0;

  uint64_t events() const { return kernel + queue + store; }
};

}  // namespace etwlens::storage
