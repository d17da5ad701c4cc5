#pragma once

#include <deque>
#include <random>
#include <vector>

#include "decoder/writers/kernel_events.h"

namespace etwlens::testing {

struct MachineShape {
  uint32_t processes = 200;
  uint32_t mean_life = 2'000'000;  // of a process, in events
  uint16_t cpus = 16;
  uint32_t distinct_stacks = 300'000;
};

// An endless, seeded kernel trace in time order: skewed activity, reused ids, stacks as frames and as keys, and
// payloads that do not compress.
class MadeUpMachine {
 public:
  explicit MadeUpMachine(unsigned seed, MachineShape shape = {});

  writers::OwnedEvent next();
  std::vector<writers::OwnedEvent> take(size_t count);

  // Slot 0 is the busiest and the last slot the quietest.
  static uint32_t pid_of(uint32_t slot) { return 1000 + 4 * slot; }

 private:
  void act();
  void start_process(uint32_t slot);
  void end_process(uint32_t slot);
  void add_stack(int64_t event_time, uint32_t slot, uint32_t tid);
  writers::At tick();
  uint32_t below(uint32_t limit) { return static_cast<uint32_t>(random_() % limit); }

  std::mt19937_64 random_;
  MachineShape shape_;
  int64_t time_ = 0;
  uint32_t started_ = 0;
  std::vector<writers::Process> running_;
  std::deque<writers::OwnedEvent> ready_;
};

}  // namespace etwlens::testing
