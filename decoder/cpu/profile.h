#pragma once

#include <cstdint>
#include <span>
#include <vector>

// The arithmetic of weighted stacks. It knows frames only as numbers, so the same code serves instructions, lines,
// functions, modules and threads, and samples as well as waits.
namespace etwlens::cpu {

// Labels count from 0.
using Label = uint32_t;
constexpr Label kNoLabel = UINT32_MAX;

struct Weight {
  uint64_t amount = 0;    // samples, calls or nanoseconds
  uint64_t events = 0;    // that make up the amount
  uint64_t baseline = 0;  // the amount in a range that it is compared with

  Weight& operator+=(const Weight& other) {
    amount += other.amount;
    events += other.events;
    baseline += other.baseline;
    return *this;
  }
  friend bool operator==(const Weight&, const Weight&) = default;
};

struct WeightedStack {
  uint32_t first = 0;  // in Profile::labels
  uint32_t size = 0;
  Weight weight;
};

struct Profile {
  // Innermost first.
  std::span<const Label> labels_of(const WeightedStack& stack) const {
    return std::span(labels).subspan(stack.first, stack.size);
  }
  Weight total() const;

  std::vector<Label> labels;
  std::vector<WeightedStack> stacks;  // no two share a part of `labels`
  size_t label_count = 0;
};

enum class Repeats : uint8_t { kKeep, kCollapse };

// Replaces each label by `replacements[label]`, which is below `label_count`, or kNoLabel to drop it.
void relabel(Profile& profile, std::span<const Label> replacements, size_t label_count, Repeats repeats);
// Sums equal stacks, and sorts them, the heaviest first.
void merge_equal_stacks(Profile& profile);

// Keeps the stacks that hold the label, from its outermost use inward.
void keep_callees(Profile& profile, Label label);
// Keeps the stacks that hold the label, from its innermost use outward.
void keep_callers(Profile& profile, Label label);
// Turns each stack round, so that a tree grows from the innermost frames.
void invert(Profile& profile);

struct Tally {
  Label label = kNoLabel;
  Weight self;   // of the stacks in which it is innermost
  Weight total;  // of the stacks that hold it, however often
};

// For each label that some stack holds, in order of label.
std::vector<Tally> tally(const Profile& profile);

struct Neighbour {
  Label label = kNoLabel;
  Weight weight;
};

// A stack counts once for each distinct caller and callee in it. The heaviest come first.
struct Neighbours {
  Tally own;
  std::vector<Neighbour> callers;
  std::vector<Neighbour> callees;
};

Neighbours neighbours_of(const Profile& profile, Label label);

}  // namespace etwlens::cpu
