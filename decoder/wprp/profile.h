#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "decoder/base/bytes.h"
#include "decoder/events/kernel_names.h"

// The recording profiles of Windows Performance Recorder (.wprp files).
namespace etwlens::wprp {

constexpr size_t kMaxFileBytes = size_t{4} << 20;
constexpr size_t kMaxProfiles = 1000;

// What Windows takes for one session. A profile's lists are cut to these, with a note.
constexpr size_t kMaxStackEvents = 256;
constexpr size_t kMaxTriggers = 4;
constexpr size_t kMaxCounters = 4;
constexpr size_t kMaxCounterEvents = 4;
constexpr size_t kMaxFilteredEventIds = 64;
constexpr size_t kMaxFilteredPids = 8;
constexpr size_t kMaxHeapPids = 64;
constexpr uint32_t kMaxBufferKb = 16'384;

// The values are those of the processor trace's option word.
enum class CodeMode : uint8_t { kUser = 0, kKernel = 1, kBoth = 2 };

// One collector's. The defaults are WPR's.
struct Buffers {
  uint32_t size_kb = 128;
  uint32_t count = 64;
  bool count_is_percent = false;  // of the machine's memory
  std::optional<uint32_t> max_mb;
};

struct Provider {
  std::string name;       // a GUID, a registered name or "*Name"
  uint8_t level = 0;      // 0 for all
  uint64_t keywords = 0;  // likewise
  bool stacks = false;
  std::optional<uint64_t> capture_state_at_start;
  std::optional<uint64_t> capture_state_at_stop;
  bool capture_state_only = false;
  std::vector<uint16_t> event_ids;
  bool event_ids_are_kept = true;
};

struct SampledCounter {
  std::string name;
  std::optional<uint32_t> interval;
};

struct ProcessorTrace {
  std::optional<uint32_t> buffer_kb;
  std::optional<CodeMode> code_mode;
  std::vector<events::HookId> triggers;
};

struct HeapCollector {
  Buffers buffers;
  std::vector<uint32_t> pids;
};

// With all that it inherits and refers to.
struct Profile {
  std::string id;  // by custom "Name.DetailLevel.LoggingMode"
  std::string name;
  std::string detail_level;
  std::string logging_mode;
  std::string description;

  std::vector<Buffers> buffers;  // of each collector but the heap's
  std::vector<events::GroupMask> masks;
  std::vector<events::HookId> stacks;
  std::vector<Provider> providers;
  std::vector<SampledCounter> sampled_counters;
  std::vector<std::string> counters;
  std::vector<events::HookId> counter_events;
  std::optional<ProcessorTrace> processor_trace;
  std::optional<HeapCollector> heap;

  // Sentences about what is left out of the above and would change the recording. Labels and merge options would not.
  std::vector<std::string> ignored;
};

bool looks_like_profiles(Bytes file);

// At least one, in the order of the file. Throws Error(kUnreadable), naming the line, or Error(kTooLarge).
std::vector<Profile> read_profiles(Bytes file);

}  // namespace etwlens::wprp
