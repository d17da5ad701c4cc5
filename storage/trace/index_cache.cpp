#include "storage/trace/index_cache.h"

namespace etwlens::storage {

std::shared_ptr<const TraceIndex> IndexCache::begin_read(sqlite::Database& file, const std::string& trace_id,
                                                         const Manifests& manifests) {
  const std::shared_ptr<Slot> slot = slot_for(trace_id);
  // Under the lock, so that no read sees an older revision than the cached one.
  const std::lock_guard lock(slot->loading);
  file.execute("BEGIN");
  const int64_t revision = file.integer("SELECT revision FROM trace");
  if (!slot->index || slot->index->info.revision != revision || slot->index->manifests != manifests) {
    slot->index = std::make_shared<const TraceIndex>(file, manifests, slot->index.get());
  }
  return slot->index;
}

void IndexCache::forget(const std::string& trace_id) {
  const std::lock_guard lock(mutex_);
  slots_.erase(trace_id);
}

std::shared_ptr<IndexCache::Slot> IndexCache::slot_for(const std::string& trace_id) {
  const std::lock_guard lock(mutex_);
  return slots_.get(trace_id, [] { return std::make_shared<Slot>(); });
}

}  // namespace etwlens::storage
