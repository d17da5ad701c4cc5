#pragma once

#include <cstdint>

namespace etwlens::storage {

// Within a trace. Ids follow commit order, from 1, and are never reused.
using EventId = int64_t;

// An index into a trace's table of event types.
using TypeId = uint32_t;

// One process's lifetime: its pid plus 10^10 for each recorded process that has had that pid, itself included.
enum class ProcessId : int64_t {};
constexpr int64_t kProcessIdsPerPidUse = 10'000'000'000;

// A joined stack. Equal ids mean equal frames.
enum class StackId : int64_t {};

}  // namespace etwlens::storage
