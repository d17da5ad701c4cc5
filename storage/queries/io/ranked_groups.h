#pragma once

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "storage/queries/group_table.h"

namespace etwlens::storage {

// When there are this many, the lower half is dropped.
constexpr size_t kMaxRankedGroups = 65'536;

template <typename Key, typename Total>
struct Ranking {
  Total all;
  std::vector<KeyedTotal<Key, Total>> groups;  // the highest first
  uint64_t folded = 0;                         // groups that were dropped, and are only in `all`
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
    result_.groups = take_highest(groups_.size());
    return std::move(result_);
  }

 private:
  using Group = KeyedTotal<Key, Total>;

  // Leaves the table empty.
  std::vector<Group> take_highest(size_t count) {
    std::vector<Group> all = groups_.take();
    std::vector<std::pair<Rank, Group*>> ranked;
    ranked.reserve(all.size());
    for (Group& group : all) ranked.emplace_back(rank_of_(group.total), &group);
    std::ranges::sort(ranked, [](const auto& left, const auto& right) {
      return std::tie(right.first, left.second->key) < std::tie(left.first, right.second->key);
    });
    std::vector<Group> highest;
    highest.reserve(count);
    for (size_t index = 0; index < count; ++index) highest.push_back(std::move(*ranked[index].second));
    return highest;
  }

  void drop_lower_half() {
    for (Group& group : take_highest(kMaxRankedGroups / 2)) groups_[group.key] = std::move(group.total);
    result_.folded += kMaxRankedGroups - groups_.size();
  }

  std::function<Rank(const Total&)> rank_of_;
  GroupTable<Key, Total, Hash> groups_;
  Ranking<Key, Total> result_;
};

}  // namespace etwlens::storage
