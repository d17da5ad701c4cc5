#include "decoder/heap/tally.h"

#include "decoder/base/error.h"

namespace etwlens::heap {

void Tally::add(StackIndex stack, uint64_t blocks, uint64_t bytes) {
  if (blocks > kMaxTotal - blocks_ || bytes > kMaxTotal - bytes_) {
    throw Error(ErrorCode::kUnreadable, "The blocks add up to more memory than a process can have.",
                "The file is damaged. Copy or record it again.");
  }
  blocks_ += blocks;
  bytes_ += bytes;
  snapshot_.usage.resize(snapshot_.stacks.size());
  snapshot_.usage[stack] += {static_cast<int64_t>(blocks), static_cast<int64_t>(bytes)};
}

}  // namespace etwlens::heap
