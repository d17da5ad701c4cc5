#include "tests/support/simulated_heap.h"

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <map>
#include <random>

#include "decoder/heap/series.h"

namespace etwlens::testing {
namespace {

constexpr int kTicks = 4;  // between two snapshots
constexpr uint64_t kGranule = 16;
constexpr size_t kSlotsInARun = 64;

class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}
  // Both ends are included.
  int roll(int low, int high) { return low + static_cast<int>(engine_() % static_cast<uint32_t>(high - low + 1)); }
  size_t below(size_t count) { return engine_() % count; }

 private:
  std::mt19937 engine_;
};

// Size classes that grow by a run of slots only when all are taken, so that every freed address is soon used again.
class Allocator {
 public:
  enum class Policy : uint8_t { kLastFreed, kRandomSlot, kLowestAddress };

  Allocator(Policy policy, Dice& dice) : policy_(policy), dice_(dice) {}

  uint64_t allocate(uint64_t size) {
    std::vector<uint64_t>& slots = free_[size_class(size)];
    if (slots.empty()) {
      top_ += kSlotsInARun * size_class(size);
      for (size_t slot = 1; slot <= kSlotsInARun; ++slot) give_back(slots, top_ - slot * size_class(size));
    }
    if (policy_ == Policy::kRandomSlot) std::swap(slots.back(), slots[dice_.below(slots.size())]);
    if (policy_ == Policy::kLowestAddress) std::pop_heap(slots.begin(), slots.end(), std::greater());
    const uint64_t address = slots.back();
    slots.pop_back();
    return address;
  }

  void free(const heap::Block& block) { give_back(free_[size_class(block.size())], block.address()); }

 private:
  static uint64_t size_class(uint64_t size) { return (size + kGranule - 1) / kGranule * kGranule; }

  void give_back(std::vector<uint64_t>& slots, uint64_t address) const {
    slots.push_back(address);
    if (policy_ == Policy::kLowestAddress) std::push_heap(slots.begin(), slots.end(), std::greater());
  }

  Policy policy_;
  Dice& dice_;
  uint64_t top_ = 0x1'0000'0000;
  std::map<uint64_t, std::vector<uint64_t>> free_;
};

// What a site does in a tick. It holds `wanted` blocks, replaces some, and forgets `leaked` more.
struct Step {
  int wanted = 0;
  int replaced_percent = 0;
  int leaked = 0;
};

struct Moment {
  Dice& dice;
  int tick;
  int ticks;
  int scale;  // the site's own, from 20 to 400
  int rate;   // the site's own, from 1 to 6

  int load() const { return dice.roll(scale / 2, scale * 3 / 2); }
};

// A masked leak lies under swinging churn of its own block size, which takes the same addresses again.
enum class Truth : uint8_t { kLeak, kMaskedLeak, kInnocent };
enum class Sizes : uint8_t { kOne, kMany };

struct Behaviour {
  std::string_view name;
  Truth truth;
  Sizes sizes;
  Step (*step)(const Moment&);
};

constexpr std::array<Behaviour, 21> kBehaviours = {{
    {"steady leak", Truth::kLeak, Sizes::kOne, [](const Moment& m) { return Step{.leaked = m.rate * 5}; }},
    {"uneven leak", Truth::kLeak, Sizes::kMany,
     [](const Moment& m) { return Step{.leaked = m.dice.roll(0, m.rate * 4)}; }},
    {"leak of one block a step", Truth::kLeak, Sizes::kOne,
     [](const Moment& m) { return Step{.leaked = m.tick % kTicks == 0 ? 1 : 0}; }},
    {"leak after a warm-up", Truth::kLeak, Sizes::kOne,
     [](const Moment& m) {
       return Step{m.tick > kTicks ? m.scale : 0, 0, m.rate};
     }},
    {"leak that starts late", Truth::kLeak, Sizes::kMany,
     [](const Moment& m) { return Step{.leaked = m.tick >= 2 * kTicks ? m.rate : 0}; }},
    {"slow leak under churn, many sizes", Truth::kLeak, Sizes::kMany,
     [](const Moment& m) {
       return Step{m.load(), 100, m.rate + 1};
     }},
    {"slow leak under even churn, one size", Truth::kLeak, Sizes::kOne,
     [](const Moment& m) {
       return Step{m.scale, 100, m.rate};
     }},
    {"slow leak under swinging churn, one size", Truth::kMaskedLeak, Sizes::kOne,
     [](const Moment& m) {
       return Step{m.load(), 100, m.rate + 1};
     }},
    {"constant", Truth::kInnocent, Sizes::kMany, [](const Moment& m) { return Step{m.scale}; }},
    {"churn, many sizes", Truth::kInnocent, Sizes::kMany,
     [](const Moment& m) {
       return Step{m.load(), 100};
     }},
    {"churn, one size", Truth::kInnocent, Sizes::kOne,
     [](const Moment& m) {
       return Step{m.load(), 100};
     }},
    {"even churn, one size", Truth::kInnocent, Sizes::kOne,
     [](const Moment& m) {
       return Step{m.scale, 100};
     }},
    {"light churn, one size", Truth::kInnocent, Sizes::kOne,
     [](const Moment& m) {
       return Step{m.dice.roll(0, m.rate * 2), 100};
     }},
    {"churn under rising load", Truth::kInnocent, Sizes::kMany,
     [](const Moment& m) {
       return Step{m.scale + m.tick * m.rate, 100};
     }},
    {"cache that fills", Truth::kInnocent, Sizes::kOne,
     [](const Moment& m) { return Step{m.scale * std::min(m.tick, m.ticks / 2) / kTicks}; }},
    {"cache that fills and evicts", Truth::kInnocent, Sizes::kMany,
     [](const Moment& m) {
       return Step{m.scale * std::min(m.tick, m.ticks / 2) / kTicks, m.rate};
     }},
    {"full cache that evicts", Truth::kInnocent, Sizes::kMany,
     [](const Moment& m) {
       return Step{m.scale, m.rate};
     }},
    {"long-lived sessions", Truth::kInnocent, Sizes::kOne,
     [](const Moment& m) {
       return Step{m.scale + m.dice.roll(0, m.scale / 5), m.rate * 2};
     }},
    {"set up once", Truth::kInnocent, Sizes::kMany,
     [](const Moment& m) { return Step{m.tick * 7 > m.ticks * m.rate ? m.scale : 0}; }},
    {"batch that is released", Truth::kInnocent, Sizes::kOne,
     [](const Moment& m) { return Step{m.tick + kTicks < m.ticks ? m.tick * m.rate : 0}; }},
    {"sawtooth", Truth::kInnocent, Sizes::kMany,
     [](const Moment& m) { return Step{m.tick % (kTicks + m.rate) * m.scale / kTicks}; }},
}};

struct Site {
  const Behaviour& behaviour;
  heap::StackIndex stack;
  int scale;
  int rate;
  int min_size;
  int max_size;
  std::deque<heap::Block> held;  // oldest first
  std::vector<heap::Block> forgotten;
};

Site make_site(const Behaviour& behaviour, heap::StackIndex stack, Dice& dice) {
  const int size = dice.roll(1, 16) * 16;
  return {behaviour,       stack, dice.roll(20, 400),
          dice.roll(1, 6), size,  behaviour.sizes == Sizes::kOne ? size : size + dice.roll(64, 1000)};
}

// All sites free, and then allocate in a random order, as threads do.
void run_tick(std::vector<Site>& sites, Allocator& allocator, Dice& dice, int tick, int ticks) {
  std::vector<std::pair<Site*, bool>> requests;
  for (Site& site : sites) {
    const Step step = site.behaviour.step({dice, tick, ticks, site.scale, site.rate});
    const auto wanted = static_cast<size_t>(step.wanted);
    const size_t replaced = site.held.size() * static_cast<size_t>(step.replaced_percent) / 100;
    for (const size_t kept = std::min(wanted, site.held.size() - replaced); site.held.size() > kept;) {
      allocator.free(site.held.front());
      site.held.pop_front();
    }
    requests.insert(requests.end(), wanted - site.held.size(), {&site, false});
    requests.insert(requests.end(), static_cast<size_t>(step.leaked), {&site, true});
  }
  for (; !requests.empty(); requests.pop_back()) {
    std::swap(requests.back(), requests[dice.below(requests.size())]);
    const auto [site, is_leaked] = requests.back();
    const auto size = static_cast<uint64_t>(dice.roll(site->min_size, site->max_size));
    const heap::Block block(allocator.allocate(size), size, site->stack);
    is_leaked ? site->forgotten.push_back(block) : site->held.push_back(block);
  }
}

heap::Snapshot snapshot_of(const std::vector<Site>& sites) {
  heap::Snapshot snapshot;
  std::vector<heap::Block>& blocks = snapshot.heaps.emplace_back().blocks;
  for (const Site& site : sites) {
    snapshot.stacks.add(std::array{uint64_t{site.stack}});
    blocks.insert(blocks.end(), site.held.begin(), site.held.end());
    blocks.insert(blocks.end(), site.forgotten.begin(), site.forgotten.end());
  }
  snapshot.usage.resize(snapshot.stacks.size());
  for (const heap::Block& block : blocks) snapshot.usage[block.stack()] += {1, static_cast<int64_t>(block.size())};
  return snapshot;
}

struct Simulation {
  std::vector<Site> sites;
  std::vector<heap::Snapshot> snapshots;
};

Simulation simulate(uint32_t seed) {
  Dice dice(seed);
  Allocator allocator(static_cast<Allocator::Policy>(seed % 3), dice);
  std::vector<Site> sites;
  sites.reserve(kBehaviours.size());
  for (const Behaviour& behaviour : kBehaviours) {
    sites.push_back(make_site(behaviour, static_cast<heap::StackIndex>(heap::kUnknownStack + 1 + sites.size()), dice));
  }
  std::vector<heap::Snapshot> snapshots;
  const int ticks = dice.roll(5, 10) * kTicks;
  for (int tick = 0; tick < ticks; ++tick) {
    run_tick(sites, allocator, dice, tick, ticks);
    if (tick % kTicks == kTicks - 1) snapshots.push_back(snapshot_of(sites));
  }
  return {std::move(sites), std::move(snapshots)};
}

// By how the whole leak compares with the swing of the churn, which is the site's scale.
Tally& masked_tally(Accuracy& accuracy, const Site& site) {
  const size_t swings = site.forgotten.size() / static_cast<size_t>(site.scale);
  return accuracy.masked_by_swings.at(std::min(swings, accuracy.masked_by_swings.size() - 1));
}

}  // namespace

Accuracy measure_accuracy(uint32_t first_seed, uint32_t count) {
  Accuracy accuracy;
  for (const Behaviour& behaviour : kBehaviours) accuracy.by_behaviour.emplace_back(behaviour.name, Tally());
  for (uint32_t seed = first_seed; seed < first_seed + count; ++seed) {
    const Simulation simulation = simulate(seed);
    const std::vector<heap::Snapshot>& snapshots = simulation.snapshots;
    std::vector<const heap::Snapshot*> series;
    series.reserve(snapshots.size());
    for (const heap::Snapshot& snapshot : snapshots) series.push_back(&snapshot);
    const auto load = [&snapshots](size_t index) { return snapshots[index].heaps; };
    for (const heap::Finding& finding : heap::judge_series(series, load, Progress()).stacks) {
      const size_t site = finding.stack - heap::kUnknownStack - 1;
      const bool is_called_leaking = finding.judgement.verdict == heap::Verdict::kLeaking;
      accuracy.by_behaviour.at(site).second.add(is_called_leaking);
      const Truth truth = kBehaviours.at(site).truth;
      (truth == Truth::kInnocent ? accuracy.innocent : accuracy.planted).add(is_called_leaking);
      if (truth == Truth::kLeak) accuracy.unmasked.add(is_called_leaking);
      if (truth == Truth::kMaskedLeak) masked_tally(accuracy, simulation.sites[site]).add(is_called_leaking);
    }
  }
  return accuracy;
}

}  // namespace etwlens::testing
