#include "decoder/cpu/profile.h"

#include <algorithm>
#include <map>
#include <random>

#include <doctest/doctest.h>

#include "decoder/cpu/call_tree.h"
#include "decoder/cpu/numbering.h"

namespace etwlens::cpu {
namespace {

// A stack is a word, outermost letter first, and its weight.
using Words = std::vector<std::pair<std::string, uint64_t>>;

constexpr Label letter(char name) {
  return static_cast<Label>(name - 'a');
}

Profile profile_of(const Words& words) {
  Profile profile{.label_count = 26};
  for (const auto& [word, amount] : words) {
    profile.stacks.push_back(
        {static_cast<uint32_t>(profile.labels.size()), static_cast<uint32_t>(word.size()), {amount, 1}});
    std::transform(word.rbegin(), word.rend(), std::back_inserter(profile.labels), letter);
  }
  return profile;
}

Words words_of(const Profile& profile) {
  Words words;
  for (const WeightedStack& stack : profile.stacks) {
    std::string word;
    for (const Label label : profile.labels_of(stack)) word.insert(word.begin(), static_cast<char>('a' + label));
    words.emplace_back(word, stack.weight.amount);
  }
  return words;
}

// Each node's path and total.
Words paths_of(const CallTree& tree) {
  Words paths;
  for (const TreeNode& node : tree.nodes) {
    const std::string path = paths.empty() ? "" : paths.at(node.parent).first + static_cast<char>('a' + node.label);
    CHECK(path.size() == node.depth);
    paths.emplace_back(path, node.total.amount);
  }
  return paths;
}

TEST_CASE("a recursive function counts once in its total") {
  const std::vector<Tally> tallies = tally(profile_of({{"abab", 3}, {"ac", 2}, {"a", 1}, {"", 9}}));
  REQUIRE(tallies.size() == 3);
  CHECK(tallies[0].self.amount == 1);
  CHECK(tallies[0].total.amount == 6);
  CHECK(tallies[1].self.amount == 3);
  CHECK(tallies[1].total.amount == 3);
}

TEST_CASE("callers and callees count a stack once each") {
  const Neighbours found = neighbours_of(profile_of({{"abcbc", 3}, {"db", 5}, {"ae", 7}}), letter('b'));
  CHECK(found.own.self.amount == 5);
  CHECK(found.own.total.amount == 8);
  REQUIRE(found.callers.size() == 3);
  CHECK(found.callers[0].label == letter('d'));
  REQUIRE(found.callees.size() == 1);
  CHECK(found.callees[0].weight.amount == 3);
}

TEST_CASE("a tree grows from a function's outermost use inward, or from its innermost outward") {
  Profile callees = profile_of({{"abcbd", 1}, {"ae", 2}});
  Profile callers = callees;
  keep_callees(callees, letter('b'));
  CHECK(words_of(callees) == Words{{"bcbd", 1}});
  keep_callers(callers, letter('b'));
  invert(callers);
  CHECK(words_of(callers) == Words{{"bcba", 1}});
}

TEST_CASE("relabelling drops and collapses frames, and equal stacks then merge") {
  Profile profile = profile_of({{"d", 4}, {"abcd", 2}, {"bd", 3}});
  const std::vector<Label> labels = {letter('x'), letter('x'), kNoLabel, letter('y')};
  relabel(profile, labels, 26, Repeats::kCollapse);
  merge_equal_stacks(profile);
  CHECK(words_of(profile) == Words{{"xy", 5}, {"y", 4}});
}

TEST_CASE("a bounded tree keeps the heaviest nodes, depth first, with whole totals") {
  const Profile profile = profile_of({{"ad", 1}, {"e", 6}, {"abc", 5}, {"a", 2}});
  const Progress progress;
  const CallTree tree = call_tree(profile, 5, progress);
  CHECK(paths_of(tree) == Words{{"", 14}, {"a", 8}, {"ab", 5}, {"abc", 5}, {"e", 6}});
  CHECK(tree.nodes[1].self.amount == 2);
  CHECK(tree.truncated);
  CHECK_FALSE(call_tree(profile, 6, progress).truncated);
  CHECK(paths_of(call_tree({}, 5, progress)) == Words{{"", 0}});
}

TEST_CASE("trees of random stacks agree with summing each prefix") {
  std::mt19937 random(7);
  const Progress progress;
  for (int round = 0; round < 40; ++round) {
    Words words(random() % 60);
    std::map<std::string, uint64_t> sums = {{"", 0}};
    for (auto& [word, amount] : words) {
      word.resize(random() % 7);
      for (char& name : word) name = static_cast<char>('a' + random() % 3);
      amount = 1 + random() % 20;
      for (size_t length = 0; length <= word.size(); ++length) sums[word.substr(0, length)] += amount;
    }
    const size_t limit = 1 + random() % 150;
    const Words paths = paths_of(call_tree(profile_of(words), limit, progress));
    CHECK(paths.size() == std::min(limit, sums.size()));
    uint64_t lightest = UINT64_MAX;
    for (const auto& [path, total] : paths) {
      CHECK(sums.extract(path).mapped() == total);
      lightest = std::min(lightest, total);
    }
    for (const auto& [left_out, total] : sums) CHECK(total <= lightest);
  }
}

TEST_CASE("keys keep their numbers as the table grows") {
  Numbering<2> numbering;
  for (const bool is_first_round : {true, false}) {
    for (uint64_t key = 0; key < 1000; ++key) {
      const uint32_t guess = numbering.guess({key << 40, key % 3});
      REQUIRE((guess == Numbering<2>::kUnknown || (guess == key && !is_first_round)));
      const auto entry = numbering.number_of({key << 40, key % 3});
      REQUIRE(entry.number == key);
      REQUIRE(entry.is_new == is_first_round);
    }
  }
}

}  // namespace
}  // namespace etwlens::cpu
