#pragma once

#include <algorithm>
#include <functional>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "decoder/base/hash.h"

namespace etwlens::storage {

// When there are this many, the lower half is dropped.
constexpr size_t kMaxRankedGroups = 65'536;

template <typename Key, typename Total>
struct RankedGroup {
  Key key;
  Total total;
};

template <typename Key, typename Total>
struct Ranking {
  Total all;
  std::vector<RankedGroup<Key, Total>> groups;  // the highest first
  uint64_t folded = 0;                          // groups that were dropped, and are only in `all`
};

// Totals by key, in bounded memory. A group that ranks high survives however late in a long trace it appears.
template <typename Key, typename Total, typename Hash = OwnHash>
class RankedGroups {
 public:
  // The second number settles ties, and then the lower key comes first.
  using Rank = std::pair<uint64_t, uint64_t>;

  explicit RankedGroups(std::function<Rank(const Total&)> rank_of) : rank_of_(std::move(rank_of)) {}

  template <typename Item>
  void add(const Key& key, const Item& item) {
    if (groups_.size() == kMaxRankedGroups && !groups_.contains(key)) drop_lower_half();
    groups_[key].add(item);
    result_.all.add(item);
  }

  Ranking<Key, Total> finish() {
    result_.groups.reserve(groups_.size());
    for (const Entry& entry : ranked()) result_.groups.push_back({entry.group->first, std::move(entry.group->second)});
    return std::move(result_);
  }

 private:
  using Groups = std::unordered_map<Key, Total, Hash>;

  struct Entry {
    Rank rank;
    typename Groups::iterator group;
  };

  std::vector<Entry> ranked() {
    std::vector<Entry> entries;
    entries.reserve(groups_.size());
    for (auto group = groups_.begin(); group != groups_.end(); ++group)
      entries.push_back({rank_of_(group->second), group});
    std::ranges::sort(entries, [](const Entry& left, const Entry& right) {
      return std::tie(right.rank, left.group->first) < std::tie(left.rank, right.group->first);
    });
    return entries;
  }

  void drop_lower_half() {
    const std::vector<Entry> entries = ranked();
    for (size_t index = entries.size() / 2; index < entries.size(); ++index) groups_.erase(entries[index].group);
    result_.folded += entries.size() - groups_.size();
  }

  std::function<Rank(const Total&)> rank_of_;
  Groups groups_;
  Ranking<Key, Total> result_;
};

}  // namespace etwlens::storage
