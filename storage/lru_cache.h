#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

namespace etwlens::storage {

// Keeps the few dozen values that were used last. A value outlives its eviction while someone holds it.
template <typename Key, typename Value>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  // `make` gives a shared_ptr. The reference lasts until the next call.
  template <typename Make>
  const std::shared_ptr<Value>& get(const Key& key, const Make& make) {
    auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) {
      std::shared_ptr<Value> value = make();
      if (entries_.size() == capacity_) entries_.pop_back();
      found = entries_.emplace(entries_.end(), key, std::move(value));
    }
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front().second;
  }

  void erase(const Key& key) {
    std::erase_if(entries_, [&key](const Entry& entry) { return entry.first == key; });
  }
  void clear() { entries_.clear(); }

 private:
  using Entry = std::pair<Key, std::shared_ptr<Value>>;

  size_t capacity_;
  std::vector<Entry> entries_;  // the newest first
};

}  // namespace etwlens::storage
