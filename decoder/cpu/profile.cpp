#include "decoder/cpu/profile.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace etwlens::cpu {
namespace {

std::span<Label> writable_labels(Profile& profile, const WeightedStack& stack) {
  return std::span(profile.labels).subspan(stack.first, stack.size);
}

void drop_empty_stacks(Profile& profile) {
  std::erase_if(profile.stacks, [](const WeightedStack& stack) { return stack.size == 0; });
}

// Sums weights by label, counting a stack once however often it names the label.
class OncePerStack {
 public:
  explicit OncePerStack(size_t label_count) : sums_(label_count) {}

  void add(Label label, const WeightedStack& stack) {
    Sum& sum = sums_[label];
    if (std::exchange(sum.last_stack, &stack) != &stack) sum.weight += stack.weight;
  }

  // In order of label.
  std::vector<Neighbour> found() const {
    std::vector<Neighbour> all;
    for (Label label = 0; label < sums_.size(); ++label) {
      if (sums_[label].last_stack != nullptr) all.push_back({label, sums_[label].weight});
    }
    return all;
  }

 private:
  struct Sum {
    Weight weight;
    const WeightedStack* last_stack = nullptr;
  };

  std::vector<Sum> sums_;
};

template <typename Weighted>
void sort_heaviest_first(std::vector<Weighted>& items) {
  std::ranges::stable_sort(items, std::ranges::greater(), [](const Weighted& item) { return item.weight.amount; });
}

}  // namespace

Weight Profile::total() const {
  Weight sum;
  for (const WeightedStack& stack : stacks) sum += stack.weight;
  return sum;
}

void relabel(Profile& profile, std::span<const Label> replacements, size_t label_count, Repeats repeats) {
  for (WeightedStack& stack : profile.stacks) {
    const std::span<Label> labels = writable_labels(profile, stack);
    uint32_t kept = 0;
    for (const Label old : labels) {
      const Label label = replacements[old];
      if (label == kNoLabel || (repeats == Repeats::kCollapse && kept != 0 && labels[kept - 1] == label)) continue;
      labels[kept++] = label;
    }
    stack.size = kept;
  }
  profile.label_count = label_count;
}

void merge_equal_stacks(Profile& profile) {
  std::unordered_map<std::string_view, size_t> positions;
  std::vector<WeightedStack> merged;
  for (const WeightedStack& stack : profile.stacks) {
    const std::span<const Label> labels = profile.labels_of(stack);
    const std::string_view bytes(reinterpret_cast<const char*>(labels.data()), labels.size_bytes());
    const auto [known, is_new] = positions.try_emplace(bytes, merged.size());
    if (is_new) {
      merged.push_back(stack);
    } else {
      merged[known->second].weight += stack.weight;
    }
  }
  sort_heaviest_first(merged);
  profile.stacks = std::move(merged);
}

void keep_callees(Profile& profile, Label label) {
  for (WeightedStack& stack : profile.stacks) {
    while (stack.size != 0 && profile.labels_of(stack).back() != label) --stack.size;
  }
  drop_empty_stacks(profile);
}

void keep_callers(Profile& profile, Label label) {
  for (WeightedStack& stack : profile.stacks) {
    for (; stack.size != 0 && profile.labels_of(stack).front() != label; --stack.size) ++stack.first;
  }
  drop_empty_stacks(profile);
}

void invert(Profile& profile) {
  for (const WeightedStack& stack : profile.stacks) std::ranges::reverse(writable_labels(profile, stack));
}

std::vector<Tally> tally(const Profile& profile) {
  OncePerStack totals(profile.label_count);
  std::vector<Weight> selves(profile.label_count);
  for (const WeightedStack& stack : profile.stacks) {
    const std::span<const Label> labels = profile.labels_of(stack);
    if (!labels.empty()) selves[labels.front()] += stack.weight;
    for (const Label label : labels) totals.add(label, stack);
  }
  const std::vector<Neighbour> found = totals.found();
  std::vector<Tally> tallies;
  tallies.reserve(found.size());
  for (const auto& [label, total] : found) tallies.push_back({label, selves[label], total});
  return tallies;
}

Neighbours neighbours_of(const Profile& profile, Label label) {
  OncePerStack callers(profile.label_count);
  OncePerStack callees(profile.label_count);
  Tally own{.label = label};
  for (const WeightedStack& stack : profile.stacks) {
    const std::span<const Label> labels = profile.labels_of(stack);
    if (std::ranges::find(labels, label) == labels.end()) continue;
    own.total += stack.weight;
    if (labels.front() == label) own.self += stack.weight;
    for (size_t inner = 0; inner + 1 < labels.size(); ++inner) {
      if (labels[inner] == label) callers.add(labels[inner + 1], stack);
      if (labels[inner + 1] == label) callees.add(labels[inner], stack);
    }
  }
  Neighbours neighbours{own, callers.found(), callees.found()};
  sort_heaviest_first(neighbours.callers);
  sort_heaviest_first(neighbours.callees);
  return neighbours;
}

}  // namespace etwlens::cpu
