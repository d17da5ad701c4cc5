#include "service/capture/plan/sources.h"

#include <algorithm>

#include <fmt/core.h>

#include "api/routing/spelling.h"
#include "decoder/base/text.h"
#include "decoder/events/providers.h"
#include "service/capture/plan/provider_names.h"

namespace etwlens::capture {
namespace {

using namespace events::masks;
using events::GroupMask;
namespace hooks = events::hooks;

constexpr std::string_view kProcessorTrace = "processor_trace";
constexpr std::string_view kHeapEvents = "heap_events";
constexpr uint8_t kVerbose = 5;
constexpr uint64_t kProcessorPowerKeywords = 0x97;  // Perf, Diag, PowerDiagnostics, SleepStudy and PerfDiag

struct SourceRecipe {
  std::string_view name;
  std::string_view summary;
  std::vector<GroupMask> masks;
  bool speaks_soon = false;  // if the first of its masks is on
  std::vector<std::string_view> needs;
  std::vector<HookId> stacks;
  std::vector<ProviderPlan> providers;
  std::vector<GroupMask> related_masks;  // it does not turn them on, but their events count as its own
};

struct Preset {
  std::string_view name;
  std::string_view summary;
  std::vector<std::string_view> sources;
  std::vector<HookId> stacks;
  bool has_large_buffers = false;
};

ProviderPlan builtin_provider(const Guid& guid) {
  return {.guid = guid, .name = builtin_provider_name(guid)};
}

std::vector<ProviderPlan> power_providers() {
  ProviderPlan processor = builtin_provider(providers::kProcessorPower);
  processor.level = kVerbose;
  processor.keywords = kProcessorPowerKeywords;
  // Enabling it does not bring its rundown.
  processor.capture_state_at_start = processor.capture_state_at_stop = kProcessorPowerKeywords;
  return {processor, builtin_provider(providers::kKernelTimer)};
}

const std::vector<SourceRecipe>& sources() {
  static const std::vector<SourceRecipe> table = {
      {"processes", "Processes and threads, starting and ending. Every session has it.", {kProcess, kThread}, true},
      {"loader", "Programs, libraries and drivers, loading and unloading.", {kLoader}, true},
      {kProcessorTrace, "Intel Processor Trace: the path that led to each trigger."},
      {.name = "power",
       .summary = "Idle states and their selection, exit latency, frequency, parking and timers.",
       .masks = {kIdleStates, kPower, kIdleSelection, kExitLatency},
       .speaks_soon = true,
       .needs = {"hardware"},
       .providers = power_providers()},
      {.name = "heap_snapshot",
       .summary = "A process's live heap blocks with their stacks, when a snapshot is taken.",
       .needs = {"loader"},
       .providers = {builtin_provider(providers::kHeapSnapshot)}},
      {.name = kHeapEvents,
       .summary = "Every heap allocation, with its stack, and every free.",
       .stacks = {hooks::kHeapAllocation, hooks::kHeapReallocation}},
      {.name = "cpu",
       .summary = "Samples with stacks, on a timer and on hardware counters.",
       .masks = {kSampledProfile},
       .speaks_soon = true,
       .stacks = {hooks::kSample},
       .related_masks = {kPmcProfile}},
      {"network", "TCP and UDP sends, receives, connections and retransmissions.", {kNetwork}},
      {"disk", "Disk reads, writes and flushes.", {kDiskIo, kDiskIoInit}, false, {"file_names"}},
      {"files", "File operations as they start.", {kFileIoInit}, true, {"file_names"}},
      {"file_completion", "File operations as they end, with their status.", {kFileIo}, true, {"files"}},
      {"file_names", "The paths of the files that other events refer to.", {kFileName}},
      {"hardware", "The machine's configuration and its processors' topology.", {kCpuConfig}},
      {"page_faults", "Every page fault.", {kAllFaults}, true, {"loader"}},
      {"hard_faults", "Page faults that read from disk.", {kHardFaults}, false, {"file_names"}},
      {"virtual_memory", "VirtualAlloc and VirtualFree.", {kVirtualAllocation}, true},
      {.name = "registry",
       .summary = "Registry operations.",
       .masks = {kRegistry},
       .speaks_soon = true,
       .related_masks = {kRegistryHive}},
      {"process_counters", "Each process's memory and handle counts, when it ends.", {kProcessCounter}},
      {"context_switches", "Each change of thread on a processor.", {kContextSwitch}, true},
      {"scheduler", "Threads being made ready, and changes of priority.", {kReadyThread, kThreadPriority}, true},
      {"synchronization", "Contention for kernel locks.", {kSyncObjects, kSpinLock}, false, {"loader"}},
      {"dpc", "Deferred procedure calls.", {kDpc}, true, {"loader"}},
      {"interrupts", "Interrupt service routines.", {kInterrupt}, true, {"loader"}},
      // Their events name no thread, so it must be told from the switches.
      {"system_calls", "System calls, entering and returning.", {kSystemCall}, true, {"loader", "context_switches"}},
      {"driver_delays", "Drivers' calls and completions for each I/O request.", {kDrivers}, true, {"loader"}},
      {"split_io", "I/O requests that the volume manager splits.", {kSplitIo}},
      {"alpc", "Local procedure calls: messages and waits.", {kAlpc}, true},
      {"handles", "Handles being created, duplicated and closed.", {kHandle}, true},
      {"pool", "Kernel pool allocations and frees.", {kPool}, true}};
  return table;
}

const std::vector<Preset>& presets() {
  static const std::vector<Preset> table = {
      {"default", "What the always-on session records.", {"processes", "loader", "power", "heap_snapshot"}},
      {"ipt", "Which path the processor took.", {kProcessorTrace}},
      {"power", "Why the processors are not asleep, or not at speed.", {"power", "loader"}},
      {.name = "heap", .summary = "Which code leaks.", .sources = {"heap_snapshot"}, .has_large_buffers = true},
      {"cpu", "Where processor time goes.", {"cpu"}},
      {"waits",
       "What threads wait for, and who wakes them.",
       {"cpu", "context_switches", "scheduler"},
       {hooks::kContextSwitch, hooks::kReadyThread},
       true},
      {"network", "Who talks to whom.", {"network"}},
      {"io", "Which files and disks are busy.", {"disk", "files", "file_completion", "hard_faults"}},
      {"interrupts", "Which drivers hold the processors.", {"dpc", "interrupts"}}};
  return table;
}

template <typename Entry>
const Entry* find_named(const std::vector<Entry>& table, std::string_view name) {
  const auto found =
      std::ranges::find_if(table, [&](const Entry& entry) { return equals_ignoring_case(entry.name, name); });
  return found == table.end() ? nullptr : &*found;
}

template <typename Entry>
std::vector<Description> descriptions(const std::vector<Entry>& table) {
  std::vector<Description> described;
  described.reserve(table.size());
  for (const Entry& entry : table) described.push_back({entry.name, entry.summary});
  return described;
}

Error unknown_source(std::string_view name) {
  if (const Preset* preset = find_named(presets(), name)) {
    return unknown_name("source", name, {}, fmt::format("It is a preset: give profile={}.", preset->name));
  }
  std::vector<std::string> known;
  for (const SourceRecipe& source : sources()) known.emplace_back(source.name);
  return unknown_name(
      "source", name, known,
      fmt::format("The sources are {}. Any other provider goes in `providers`.", api::list_of(known, "and")));
}

const SourceRecipe* source_with(const Guid& provider) {
  for (const SourceRecipe& source : sources()) {
    if (std::ranges::count(source.providers, provider, &ProviderPlan::guid) > 0) return &source;
  }
  return nullptr;
}

bool is_on(const SourceRecipe& source, const Plan& plan) {
  if (source.name == kProcessorTrace) return plan.processor_trace.has_value();
  if (source.name == kHeapEvents) return plan.heap_events.has_value();
  const auto is_set = [&plan](GroupMask mask) { return plan.masks.has(mask); };
  const auto is_own = [&source](const ProviderPlan& provider) { return source_with(provider.guid) == &source; };
  return std::ranges::any_of(source.masks, is_set) || std::ranges::any_of(source.related_masks, is_set) ||
         std::ranges::any_of(plan.providers, is_own);
}

bool speaks_soon(const SourceRecipe& source, const Plan& plan) {
  if (source.name != kProcessorTrace) return source.speaks_soon && plan.masks.has(source.masks.front());
  const auto is_constant = [](HookId hook) { return hook == hooks::kContextSwitch || hook == hooks::kSample; };
  return plan.processor_trace->pids.empty() && std::ranges::any_of(plan.processor_trace->triggers, is_constant);
}

std::string_view source_name_of(HookId hook) {
  if (events::is_heap_hook(hook)) return kHeapEvents;
  const Guid& group = providers::kByKernelGroup.at(hook >> 8);
  if (group == providers::kProcessorTrace) return kProcessorTrace;
  if (group == providers::kStackWalk) return "stacks";
  const std::optional<GroupMask> mask = events::switch_of(hook);
  if (!mask) return "";
  for (const SourceRecipe& source : sources()) {
    if (std::ranges::count(source.masks, *mask) + std::ranges::count(source.related_masks, *mask) > 0)
      return source.name;
  }
  return "";
}

std::vector<std::string_view> source_names_by_hook() {
  std::vector<std::string_view> names(providers::kByKernelGroup.size() << 8);
  for (size_t hook = 0; hook < names.size(); ++hook) names[hook] = source_name_of(static_cast<HookId>(hook));
  return names;
}

}  // namespace

void add_source(Draft& draft, std::string_view name) {
  const SourceRecipe* source = find_named(sources(), trim(name));
  if (source == nullptr) throw unknown_source(name);
  if (source->name == kProcessorTrace && !draft.processor_trace) draft.processor_trace.emplace();
  if (source->name == kHeapEvents && !draft.plan.heap_events) draft.plan.heap_events.emplace();
  for (const GroupMask mask : source->masks) draft.plan.masks.set(mask);
  for (const HookId hook : source->stacks) draft.add_stack(hook);
  for (const ProviderPlan& provider : source->providers) draft.add_provider(provider);
  for (const std::string_view needed : source->needs) add_source(draft, needed);
}

bool add_preset(Draft& draft, std::string_view name) {
  const Preset* preset = find_named(presets(), name);
  if (preset == nullptr) return false;
  for (const std::string_view source : preset->sources) add_source(draft, source);
  for (const HookId hook : preset->stacks) draft.add_stack(hook);
  if (preset->has_large_buffers) draft.buffers = {kLargeBuffers};
  return true;
}

std::vector<PlannedSource> sources_in(const Plan& plan) {
  std::vector<PlannedSource> planned;
  for (const SourceRecipe& source : sources()) {
    if (is_on(source, plan)) planned.push_back({std::string(source.name), speaks_soon(source, plan)});
  }
  // Windows accepts a mistyped GUID, so silence is the only sign of one.
  for (const ProviderPlan& provider : plan.providers) {
    if (source_with(provider.guid) == nullptr) planned.push_back({provider.name, !provider.capture_state_only});
  }
  return planned;
}

std::vector<Description> all_sources() {
  return descriptions(sources());
}

std::vector<Description> all_presets() {
  return descriptions(presets());
}

std::string_view source_of(const Plan& plan, const EventType& type) {
  static const std::vector<std::string_view> by_hook = source_names_by_hook();
  if (const std::optional<HookId> hook = events::hook_of(type); hook && !by_hook[*hook].empty()) return by_hook[*hook];
  if (type.provider == providers::kHeapRange) return kHeapEvents;
  if (const SourceRecipe* source = source_with(type.provider)) return source->name;
  const auto provider = std::ranges::find(plan.providers, type.provider, &ProviderPlan::guid);
  return provider == plan.providers.end() ? std::string_view("other") : provider->name;
}

api::ProfileCatalog profile_catalog() {
  api::ProfileCatalog catalog;
  for (const SourceRecipe& source : sources()) catalog.sources.push_back({source.name, source.summary});
  for (const Preset& preset : presets()) {
    catalog.presets.push_back({preset.name, preset.summary, {}, preset_as_wprp(preset.name)});
    for (const PlannedSource& source : make_plan({.profile = std::string(preset.name)}).sources) {
      catalog.presets.back().sources.push_back(source.name);
    }
  }
  return catalog;
}

}  // namespace etwlens::capture
