#pragma once

#include <cstdint>
#include <optional>

#include "decoder/base/time.h"

namespace etwlens::storage {

constexpr uint64_t kMinRecordingBytes = uint64_t{8} << 20;

// They hold for all the traces of a session together. The oldest events of the largest source expire first.
struct Retention {
  uint64_t max_bytes = uint64_t{1} << 30;  // write-ahead logs included; at least kMinRecordingBytes
  std::optional<Nanos> max_age;
  uint64_t min_free_bytes = uint64_t{1} << 30;  // on the data folder's disk
};

}  // namespace etwlens::storage
