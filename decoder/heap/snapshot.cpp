#include "decoder/heap/snapshot.h"

#include <algorithm>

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

const Module* Snapshot::module_at(uint64_t address) const {
  const auto after = std::partition_point(modules.begin(), modules.end(),
                                          [address](const Module& module) { return module.base <= address; });
  if (after == modules.begin()) return nullptr;
  const Module& module = *(after - 1);
  return address - module.base < module.size ? &module : nullptr;
}

}  // namespace etwlens::heap
