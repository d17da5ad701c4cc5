#include "storage/trace/index_cache.h"

namespace etwlens::storage {

std::shared_ptr<const TraceIndex> IndexCache::get(sqlite::Database& file, const TraceInfo& info,
                                                  const Manifests& manifests) {
  const std::shared_ptr<Slot> slot = slot_for(info.id);
  const std::lock_guard lock(slot->loading);
  if (!slot->index || slot->manifests != manifests) {
    slot->index = std::make_shared<const TraceIndex>(file, info, manifests);
    slot->manifests = manifests;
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
