#pragma once

#include "decoder/waits/chains.h"

namespace etwlens::waits {

// Who is held up, by whom, and why.
std::string describe_chain(const Scene& scene, const Chain& chain);
std::string describe_process_cycle(const Scene& scene, const std::vector<uint32_t>& pids);

}  // namespace etwlens::waits
