#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "storage/lru_cache.h"
#include "storage/trace/trace_index.h"

namespace etwlens::storage {

// The indexes of the traces that were read last. Any thread may call; loading one does not hold up the others.
class IndexCache {
 public:
  // Begins a read of `file` that lasts as long as that connection, and gives the index of what it sees. An index is
  // loaded again when the trace has changed, or the manifests that name its events.
  std::shared_ptr<const TraceIndex> begin_read(sqlite::Database& file, const std::string& trace_id,
                                               const Manifests& manifests);
  void forget(const std::string& trace_id);

 private:
  struct Slot {
    std::mutex loading;
    std::shared_ptr<const TraceIndex> index;
  };

  std::shared_ptr<Slot> slot_for(const std::string& trace_id);

  std::mutex mutex_;
  LruCache<std::string, Slot> slots_{8};
};

}  // namespace etwlens::storage
