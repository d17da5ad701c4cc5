#pragma once

#include <algorithm>

#include "decoder/etl/reader.h"
#include "decoder/writers/etl_writer.h"
#include "decoder/writers/kernel_events.h"
#include "tests/support/errors.h"

namespace etwlens::etl::samples {

using Events = std::vector<writers::OwnedEvent>;

struct Reading {
  bool warns(std::string_view part) const {
    return std::any_of(outcome.warnings.begin(), outcome.warnings.end(),
                       [part](const std::string& warning) { return testing::contains(warning, part); });
  }

  RecordingInfo info;
  Events headers;
  Events events;  // the rest
  RecordingOutcome outcome;
};

// The files are named 0.etl, 1.etl and so on.
Reading read_all(const std::vector<ByteBuffer>& files);
inline Reading read_one(const ByteBuffer& file) {
  return read_all({file});
}

bool are_same(const Events& left, const Events& right);

// One sample at each raw time from 1 to `count`, on each processor in turn.
Events samples(int count, int cpus = 2);

}  // namespace etwlens::etl::samples
