#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "decoder/base/progress.h"
#include "decoder/dump/kernel.h"

namespace etwlens::dump {

// The values of KTHREAD_STATE that the readers act on.
constexpr uint8_t kThreadRunning = 2;
constexpr uint8_t kThreadWaiting = 5;

// Where a thread that is off the processor saved these, from its _KTHREAD.KernelStack: KSWITCH_FRAME.
namespace switch_frame {
constexpr uint64_t kBp = 0x30;
constexpr uint64_t kReturn = 0x38;
constexpr uint64_t kSize = 0x40;
}  // namespace switch_frame

struct Tasks {
  std::vector<Process> processes;
  std::vector<Thread> threads;
  std::vector<std::string> warnings;
};

// The processes and threads of a dump of any kind. A triage dump has only those that were running, and of the idle
// threads, which all have id 0, only one that crashed is listed.
Tasks read_tasks(const Kernel& kernel, const Progress& progress);

// Such as "waiting". Empty for a value that is not known.
std::string_view thread_state_name(uint8_t state);

}  // namespace etwlens::dump
