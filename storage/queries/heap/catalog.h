#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/lru_cache.h"
#include "storage/queries/heap/diff.h"

namespace etwlens::storage {

class Store;
struct HeapLeaks;

enum class Incomplete : uint8_t { kRefuse, kAllow };

// The heap snapshots of all a store's traces, by id; take it from the store or a reader. It remembers the latest
// listings, diffs and verdicts, so that asking again or turning a page reads no stream. Any thread may call.
class HeapCatalog {
 public:
  explicit HeapCatalog(Store& store) : store_(store) {}

  Store& store() const { return store_; }

  // Oldest first.
  std::shared_ptr<const std::vector<SnapshotInfo>> list(TraceReader& reader);
  std::shared_ptr<const std::vector<SnapshotInfo>> list(const std::string& trace, Progress& progress);
  // It finds replayed snapshots too, which list() does not give. Throws kNotFound.
  SnapshotInfo find(const std::string& id, Progress& progress);

  // Each throws kConflict for a snapshot that is incomplete, unless that is allowed. A stream is so only if events of
  // it were lost: one that we cannot parse is still whole.
  LoadedSnapshot load(const SnapshotInfo& info, Incomplete incomplete, Progress& progress);
  std::shared_ptr<const HeapDiff> diff(const std::string& base, const std::string& target, Incomplete incomplete,
                                       Progress& progress);
  // What find_leaks() gives.
  std::shared_ptr<const HeapLeaks> leaks(std::vector<SnapshotInfo> series, Incomplete incomplete, Progress& progress);
  void read_stream(const std::string& id, Incomplete incomplete, const std::function<void(Bytes)>& sink,
                   Progress& progress);

 private:
  static constexpr size_t kListingsKept = 64;
  static constexpr size_t kReplaysKept = 1024;
  static constexpr size_t kDiffsKept = 2;
  static constexpr size_t kVerdictsKept = 4;

  // Has its own lock, so that long work on one answer holds up no other.
  template <typename Value>
  struct Slot {
    std::mutex mutex;
    std::string revision;
    std::shared_ptr<const Value> value;
  };
  template <typename Value>
  using Cache = LruCache<std::string, Slot<Value>>;

  // `make` is given the answer for an earlier revision, or null.
  template <typename Value, typename Make>
  std::shared_ptr<const Value> remembered(Cache<Value>& cache, const std::string& key, const std::string& revision,
                                          const Make& make);
  LoadedSnapshot load_without_blocks(const SnapshotInfo& info, Progress& progress);

  Store& store_;
  std::mutex mutex_;
  Cache<std::vector<SnapshotInfo>> listings_{kListingsKept};
  Cache<SnapshotInfo> replays_{kReplaysKept};
  Cache<HeapDiff> diffs_{kDiffsKept};
  Cache<HeapLeaks> leaks_{kVerdictsKept};
};

}  // namespace etwlens::storage
