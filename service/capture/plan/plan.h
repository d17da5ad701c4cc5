#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/capture_request.h"
#include "decoder/base/error.h"
#include "decoder/base/guid.h"
#include "decoder/base/time.h"
#include "decoder/events/event.h"
#include "decoder/events/kernel_names.h"

namespace etwlens::storage {
class Store;
}

namespace etwlens::capture {

using events::HookId;

// The kernel's switches. A mask holds the number of its word in the top three bits; word 0 is EnableFlags.
struct GroupMasks {
  static constexpr unsigned kWordShift = 29;
  static constexpr uint32_t kFlagBits = (uint32_t{1} << kWordShift) - 1;

  std::array<uint32_t, 8> words{};

  void set(uint32_t mask) { words[mask >> kWordShift] |= mask & kFlagBits; }
  bool has(uint32_t mask) const { return (words[mask >> kWordShift] & mask & kFlagBits) == (mask & kFlagBits); }
  bool any() const { return words != GroupMasks{}.words; }
  friend bool operator==(const GroupMasks&, const GroupMasks&) = default;
};

struct BufferPlan {
  uint32_t size_kb = 0;
  uint32_t minimum = 0;
  uint32_t maximum = 0;
  friend bool operator==(const BufferPlan&, const BufferPlan&) = default;
};

// A hardware counter that takes a sample whenever it has counted `interval`.
struct PmcSource {
  std::string name;  // as Windows lists it, in any case, or its number
  std::optional<uint32_t> interval;
  friend bool operator==(const PmcSource&, const PmcSource&) = default;
};

struct ProviderPlan {
  Guid guid;
  std::string name;  // for messages
  uint8_t level = 0;
  uint64_t keywords = 0;  // match any
  bool stacks = false;
  // Keywords to ask for its state with, once the consumer runs and just before the session stops.
  std::optional<uint64_t> capture_state_at_start;
  std::optional<uint64_t> capture_state_at_stop;
  bool capture_state_only = false;  // it is not enabled in between
  std::vector<uint32_t> pids;       // at most 8
  std::vector<uint16_t> event_ids;  // at most 64
  bool event_ids_are_kept = true;   // else they are the ones left out
  friend bool operator==(const ProviderPlan&, const ProviderPlan&) = default;
};

struct ProcessorTracePlan {
  // Never empty. Windows does not document the word, so try each until one is accepted.
  std::vector<uint64_t> options;
  uint32_t buffer_kb = 0;
  std::vector<HookId> triggers;  // 1 to 4, each switched on in the masks
  std::vector<uint32_t> pids;    // if any, other processes' traces are dropped before the queue
  friend bool operator==(const ProcessorTracePlan&, const ProcessorTracePlan&) = default;
};

// Allocations and frees, which need an ETW session of their own.
struct HeapEventsPlan {
  std::vector<uint32_t> pids;  // none: the programs that have tracing switched on in the registry
  std::vector<HookId> stacks;
  BufferPlan buffers;
  friend bool operator==(const HeapEventsPlan&, const HeapEventsPlan&) = default;
};

// What the kernel tells only at a session's end, unless asked.
struct Rundowns {
  bool power = false;
  bool topology = false;
  bool file_names = false;
  friend bool operator==(const Rundowns&, const Rundowns&) = default;
};

struct PlannedSource {
  std::string name;          // a built-in source's, or a user provider's
  bool speaks_soon = false;  // a working machine gives events of it within seconds, so silence deserves a warning
  friend bool operator==(const PlannedSource&, const PlannedSource&) = default;
};

// All that a session must turn on. Every count is within Windows' limits.
struct Plan {
  GroupMasks masks;
  std::vector<HookId> stacks;
  std::optional<uint32_t> sampling_interval;  // in 100 ns; there if timer samples are on
  std::vector<PmcSource> pmc_sources;
  std::vector<std::string> pmc_counters;  // named as PmcSource is; they are read at each of pmc_events
  std::vector<HookId> pmc_events;
  std::optional<uint32_t> exit_latency_percent;  // to set for the session, and restore afterwards
  std::optional<ProcessorTracePlan> processor_trace;
  std::vector<ProviderPlan> providers;  // no GUID twice
  std::optional<HeapEventsPlan> heap_events;
  std::vector<uint32_t> heap_snapshot_pids;  // to turn tracking on for
  Rundowns rundowns;
  BufferPlan buffers;
  std::optional<Nanos> default_duration;  // for sources that flood
  std::vector<PlannedSource> sources;
  std::vector<std::string> ignored;  // sentences: what was asked for and will not be done

  friend bool operator==(const Plan&, const Plan&) = default;
};

struct NamedProvider {
  std::string name;
  Guid guid;
};

struct WprFile {
  std::string id;  // the artifact's
  std::string name;
  std::string content;
};

// What a plan depends on besides the request. Every member may be left as it is.
struct PlanContext {
  // Asked only for a name that is not built in. On Windows, TDH lists the registered ones.
  std::function<std::vector<NamedProvider>()> registered_providers;
  std::optional<Error> no_etw;  // thrown for an unknown provider, as none is registered where ETW is missing
  std::function<std::vector<NamedProvider>()> uploaded_providers;
  std::function<std::vector<WprFile>()> wpr_files;  // newest first
  // The option word seen in a recording by WPR. Its buffer size and code mode are replaced by those asked for.
  std::optional<uint64_t> learned_ipt_option;
  uint64_t memory_bytes = uint64_t{8} << 30;  // for profiles that size their buffers as a share of it
};

// With the store's manifests and WPR profiles. The store must outlive it.
PlanContext plan_context(storage::Store& store);

// Throws kInvalidArgument, with the nearest known name for a misspelt one.
Plan make_plan(const api::CaptureRequest& request, const PlanContext& context = {});

struct Description {
  std::string_view name;
  std::string_view summary;
};

std::vector<Description> all_sources();
std::vector<Description> all_presets();

// The name of the source that gives such events: a built-in one, else one of the plan's providers, else "stacks" for
// the kernel's stack records, else "other". The text lasts as long as the plan.
std::string_view source_of(const Plan& plan, const EventType& type);

// The preset as a profile for wpr.exe, if it has one: "ipt", "power" and "heap" do. Record it with
// `wpr -start FILE!NAME -filemode`, where NAME is the preset's.
std::optional<std::string_view> preset_as_wprp(std::string_view preset);

}  // namespace etwlens::capture
