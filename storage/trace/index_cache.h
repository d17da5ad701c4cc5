#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "storage/artifacts/artifact_store.h"
#include "storage/lru_cache.h"
#include "storage/trace/trace_index.h"

namespace etwlens::storage {

// The indexes of the traces that were read last. Any thread may call; loading one does not hold up the others.
class IndexCache {
 public:
  // An index is loaded again when the manifests have changed, since they name its events.
  std::shared_ptr<const TraceIndex> get(sqlite::Database& file, const TraceInfo& info, const Manifests& manifests);
  void forget(const std::string& trace_id);

 private:
  struct Slot {
    std::mutex loading;
    Manifests manifests;
    std::shared_ptr<const TraceIndex> index;
  };

  std::shared_ptr<Slot> slot_for(const std::string& trace_id);

  std::mutex mutex_;
  LruCache<std::string, Slot> slots_{8};
};

}  // namespace etwlens::storage
