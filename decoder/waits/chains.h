#pragma once

#include "decoder/waits/scene.h"

namespace etwlens::waits {

// Why a chain does not move. The gravest first.
enum class Cause : uint8_t {
  kDeadlock,
  kDebugger,  // stopped under one
  kSuspended,
  kExited,    // the thread that held the object is gone
  kNoThread,  // none is known to have the request
  kWaiting,   // for something that has no owner, such as an event or the disk
  kRunning,
  kUnknown,
};

// All the waits that lead to one end: a ring of threads, a thread, a process, or nobody known.
struct Chain {
  Cause cause = Cause::kUnknown;
  std::vector<uint32_t> ring;  // each waits for the next
  std::optional<uint32_t> tid;
  std::optional<uint32_t> pid;
  std::optional<uint32_t> debugger_pid;  // guessed from the names of processes
  // The ring's threads come first, and each of the rest after the one that it waits for.
  std::vector<uint32_t> waiters;
  std::optional<Nanos> longest_wait;
};

// Each part that is set keeps the chains that meet it, whole.
struct ChainFilter {
  std::optional<uint32_t> pid;
  std::optional<uint32_t> tid;
  Nanos min_wait = 0;  // a chain whose times are unknown is kept
};

// The gravest first, then those that hold up the most threads.
std::vector<Chain> find_chains(const Scene& scene, const ChainFilter& filter = {});

// The groups of processes that wait for one another although their threads form no ring, each in order of pid.
std::vector<std::vector<uint32_t>> find_process_cycles(const Scene& scene, const std::vector<Chain>& chains);

}  // namespace etwlens::waits
