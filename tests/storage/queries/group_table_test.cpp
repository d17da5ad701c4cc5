#include "storage/queries/group_table.h"

#include <algorithm>
#include <map>
#include <random>

#include <doctest/doctest.h>

namespace etwlens::storage {
namespace {

struct CollidingHash {
  size_t operator()(uint64_t key) const { return key / 8; }
};

TEST_CASE("a table of groups gives the totals of a map, in the order of first use") {
  std::mt19937 random(31);
  GroupTable<uint64_t, uint64_t, CollidingHash> table;
  std::map<uint64_t, uint64_t> totals;
  std::vector<uint64_t> first_uses;
  for (uint64_t amount = 1; amount < 5000; ++amount) {
    const uint64_t key = random() % 2000;
    REQUIRE(table.contains(key) == totals.contains(key));
    if (!totals.contains(key)) first_uses.push_back(key);
    table[key] += amount;
    totals[key] += amount;
  }
  const auto groups = table.take();
  CHECK(std::ranges::equal(groups, first_uses, {}, &KeyedTotal<uint64_t, uint64_t>::key));
  for (const auto& group : groups) REQUIRE(group.total == totals.at(group.key));
  CHECK(table.size() == 0);
  CHECK(table[first_uses.front()] == 0);
}

}  // namespace
}  // namespace etwlens::storage
