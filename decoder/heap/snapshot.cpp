#include "decoder/heap/snapshot.h"

namespace etwlens::heap {

Usage Snapshot::total() const {
  Usage sum;
  for (const Usage& stack : usage) sum += stack;
  return sum;
}

uint64_t Snapshot::committed() const {
  uint64_t sum = 0;
  for (const Heap& heap : heaps) sum += heap.committed;
  return sum;
}

}  // namespace etwlens::heap
