#include "storage/queries/heap/table.h"

#include <array>
#include <mutex>

#include "storage/lru_cache.h"
#include "storage/queries/heap/snapshots.h"

namespace etwlens::storage {
namespace {

constexpr auto kSnapshotColumns = std::to_array<Column>({{"ts", "INTEGER", Column::Pushdown::kRange},
                                                         {"snapshot", "TEXT"},
                                                         {"pid", "INTEGER"},
                                                         {"process_id", "INTEGER"},
                                                         {"process", "TEXT"},
                                                         {"bytes", "INTEGER"},
                                                         {"blocks", "INTEGER"},
                                                         {"complete", "INTEGER"}});
constexpr size_t kRememberedListings = 4;

using SharedListing = std::shared_ptr<const std::vector<SnapshotInfo>>;

// Totals cost a parse of each snapshot, and a rule asks for them again with each new one.
SharedListing listing_of(TraceReader& reader) {
  static std::mutex mutex;
  static LruCache<std::string, SharedListing> listings(kRememberedListings);
  std::unique_lock lock(mutex);
  const std::shared_ptr<SharedListing> slot = listings.get(reader.info().id, [] {
    return std::make_shared<SharedListing>(std::make_shared<const std::vector<SnapshotInfo>>());
  });
  const SharedListing known = *slot;  // NOLINT(performance-unnecessary-copy-initialization): it outlives the lock
  lock.unlock();
  SharedListing found = std::make_shared<const std::vector<SnapshotInfo>>(find_snapshots(reader, *known));
  lock.lock();
  return *slot = std::move(found);
}

class SnapshotRows final : public RowSource {
 public:
  explicit SnapshotRows(TraceReader& reader) : snapshots_(listing_of(reader)) {}

  bool next(std::vector<Cell>& row) override {
    if (next_ == snapshots_->size()) return false;
    const SnapshotInfo& info = (*snapshots_)[next_++];
    row = {info.ts,
           text_cell(info.id),
           id_cell(info.pid),
           integer_cell(info.process),
           text_cell(info.process_name),
           info.totals ? integer_cell(info.totals->live.bytes) : Cell(),
           info.totals ? integer_cell(info.totals->live.blocks) : Cell(),
           integer_cell(info.is_complete())};
    return true;
  }

 private:
  SharedListing snapshots_;
  size_t next_ = 0;
};

}  // namespace

const TypedTable kHeapSnapshotsTable{"heap_snapshots", "One heap snapshot, with what is allocated in it.",
                                     kSnapshotColumns,
                                     [](TraceReader& reader, TimeRange /*range*/) -> std::unique_ptr<RowSource> {
                                       return std::make_unique<SnapshotRows>(reader);
                                     }};

}  // namespace etwlens::storage
