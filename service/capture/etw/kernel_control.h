#pragma once

#include <string>
#include <vector>

#include "service/capture/etw/logger.h"

// The requests that only a system logger takes. Unless they give a status, they throw.
namespace etwlens::etw {

// It replaces all eight words, and runs down what it switches on or off.
void set_masks(const Logger& logger, const capture::GroupMasks& masks);
void set_stacks(const Logger& logger, const std::vector<capture::HookId>& hooks);

// The number of a hardware counter, by its name or its number as text.
uint32_t find_profile_source(EtwApi& api, const std::string& name);
void set_sampled_sources(EtwApi& api, const std::vector<uint32_t>& sources);
// Once for a session.
void set_counters(const Logger& logger, const std::vector<uint32_t>& sources,
                  const std::vector<capture::HookId>& hooks);

// Once for a session, whether it succeeds or not.
NtStatus start_processor_trace(const Logger& logger, uint64_t option, const std::vector<capture::HookId>& triggers);

// `masks` are the session's. The first lists again the processes, threads and images among them.
void run_down_processes(const Logger& logger, const capture::GroupMasks& masks);
void run_down_machine(const Logger& logger, const capture::GroupMasks& masks, const capture::Rundowns& wanted);

}  // namespace etwlens::etw
