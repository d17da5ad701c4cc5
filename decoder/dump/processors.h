#pragma once

#include <optional>
#include <span>
#include <vector>

#include "decoder/dump/kernel.h"

namespace etwlens::dump {

// The values of _KPRCB.IpiFrozen, in its low four bits.
constexpr uint32_t kFrozen = 2;
constexpr uint32_t kAskedToFreeze = 5;

// A processor at the moment of a kernel dump. What the dump does not tell is empty.
struct Processor {
  uint32_t cpu = 0;
  uint64_t prcb = 0;
  uint64_t current_thread = 0;
  bool crashed = false;
  std::optional<bool> idle;  // on its idle thread, and in no DPC
  std::optional<bool> deep_idle;
  std::optional<bool> has_next_thread;  // one was chosen for it, and has not started
  std::optional<bool> in_dpc;
  std::optional<bool> waits_on_ipi;
  std::optional<uint32_t> ipi_targets;  // that have not answered it
  std::optional<bool> froze;            // when the crashed processor told it to
  std::optional<uint32_t> mhz;
  std::optional<Registers> registers;  // one that did not freeze saved none
};

// One for each of the machine's; none for a user dump.
std::vector<Processor> read_processors(const Kernel& kernel);

// Processors that went idle, and did not wake when they were needed.
struct Stall {
  std::vector<uint32_t> cpus;
  std::optional<TimeRange> stopped;    // holds their last DPCs and ISRs, if events tell
  std::vector<uint32_t> waiting_cpus;  // that spin until an IPI is answered, and so are not among `cpus`
};

// `last_active` is each processor's last DPC or ISR, and `end` the dump's time. Sleeping is healthy, so there is no
// stall without a sign that they were called: a watchdog, an IPI that is waited on, or an order to freeze.
std::optional<Stall> find_stall(const BugCheck& bug_check, std::span<const Processor> processors,
                                std::span<const std::optional<Nanos>> last_active, Nanos end);

}  // namespace etwlens::dump
