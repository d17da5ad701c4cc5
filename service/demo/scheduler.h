#pragma once

#include <array>
#include <set>

#include "service/demo/story.h"

namespace etwlens::demo {

// Writes the context switches, wakes and system calls that go with the threads' turns on the processors.
class Scheduler {
 public:
  explicit Scheduler(Events& events) : events_(events) {}

  // Gives the processor to a thread, or to the idle one, for at least 20 ms. Calls come in order of time, at least a
  // millisecond apart. `chance` is any number, and varies the details.
  void run(writers::At at, uint32_t tid, uint32_t chance);

 private:
  void switch_out(writers::At at, uint32_t new_tid);
  void switch_in(writers::At at, uint32_t tid, uint32_t chance);
  void make_system_call(writers::At at, uint32_t tid, uint32_t chance);

  Events& events_;
  std::array<uint32_t, kCpus> running_{};
  std::set<uint32_t> preempted_;
};

}  // namespace etwlens::demo
