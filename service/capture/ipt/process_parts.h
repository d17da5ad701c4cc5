#pragma once

#include <vector>

#include "decoder/writers/kernel_events.h"
#include "service/capture/target/target.h"

namespace etwlens::capture {

struct OpenThread {
  OwnedHandle handle;  // with the rights that the IPT driver asks for
  ThreadFacts facts;
};

// Those that have not exited.
std::vector<OpenThread> open_threads(const ProbeTables& system, const Target& target);

// With the identity in each one's header in memory, since the file may have been replaced. It can wait for the process.
std::vector<writers::Image> loaded_images(const ProbeTables& system, const Target& target);

}  // namespace etwlens::capture
