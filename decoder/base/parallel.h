#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace etwlens {

// One for each processor.
size_t worker_count();

// Calls `work` once for each index below `count`, starting them in order. `worker` is below worker_count(), and no
// two calls at a time have the same; worker 0 is the caller's thread. After an exception no more calls start, and
// that of the lowest index is thrown when the others have ended.
void parallel_for(size_t count, const std::function<void(size_t index, size_t worker)>& work,
                  size_t max_workers = SIZE_MAX);

}  // namespace etwlens
