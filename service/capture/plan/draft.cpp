#include "service/capture/plan/draft.h"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "api/routing/spelling.h"
#include "service/capture/plan/sources.h"

namespace etwlens::capture {
namespace {

namespace masks = events::masks;

constexpr uint32_t kDefaultSamplingInterval = 10'000;  // 1 ms
constexpr uint32_t kExitLatencyPercent = 10;
constexpr uint32_t kDefaultTraceKb = 32;
constexpr Nanos kProcessorTraceDuration = 10 * kNanosPerSecond;

constexpr uint32_t kMinBufferKb = 64;  // an event may be this large, and cannot span buffers
constexpr uint64_t kMinBuffers = 16;
// Buffers are locked in memory, and a live session empties them every second.
constexpr uint64_t kMaxBufferSpaceKb = 1 << 20;
constexpr uint64_t kMemoryPerBufferSpace = 4;
// The pool grows on demand, though not while interrupts are masked, so part of it is reserved at once.
constexpr uint64_t kBuffersPerReserved = 4;

// The fields of the processor trace's option word.
constexpr uint64_t kRingBufferMode = 1;
constexpr unsigned kSizeShift = 16;
constexpr unsigned kCodeModeShift = 24;
constexpr uint64_t kFieldBits = 0xF;
constexpr uint32_t kSmallestTraceKb = 4;
// The three code modes are numbered from 0 or from 3, by who sets them, and the driver refuses the wrong three.
constexpr uint64_t kCodeModes = 3;

template <typename T>
void add_once(std::vector<T>& list, T value) {
  if (std::ranges::find(list, value) == list.end()) list.push_back(std::move(value));
}

// An empty filter lets everything through. So does one that has grown past what Windows takes.
template <typename T>
void widen_filter(std::vector<T>& kept, const std::vector<T>& other, size_t max) {
  if (kept.empty()) return;
  for (const T value : other) add_once(kept, value);
  if (other.empty() || kept.size() > max) kept.clear();
}

void widen_event_filter(ProviderPlan& provider, const ProviderPlan& other) {
  if (provider.event_ids_are_kept && other.event_ids_are_kept) {
    widen_filter(provider.event_ids, other.event_ids, wprp::kMaxFilteredEventIds);
    return;
  }
  // What stays out is what neither lets through.
  const ProviderPlan excluding = provider.event_ids_are_kept ? other : provider;
  const ProviderPlan second = provider.event_ids_are_kept ? provider : other;
  provider.event_ids = excluding.event_ids;
  std::erase_if(provider.event_ids, [&second](uint16_t id) {
    return second.event_ids.empty() || (std::ranges::count(second.event_ids, id) > 0) == second.event_ids_are_kept;
  });
  provider.event_ids_are_kept = provider.event_ids.empty();
}

std::optional<uint64_t> either(std::optional<uint64_t> left, std::optional<uint64_t> right) {
  if (!left && !right) return std::nullopt;
  return left.value_or(0) | right.value_or(0);
}

void merge(ProviderPlan& provider, ProviderPlan other) {
  if (provider.capture_state_only && !other.capture_state_only) std::swap(provider, other);
  provider.capture_state_at_start = either(provider.capture_state_at_start, other.capture_state_at_start);
  provider.capture_state_at_stop = either(provider.capture_state_at_stop, other.capture_state_at_stop);
  if (other.capture_state_only && !provider.capture_state_only) return;
  provider.level = std::max(provider.level, other.level);
  provider.keywords |= other.keywords;
  provider.stacks |= other.stacks;
  widen_filter(provider.pids, other.pids, wprp::kMaxFilteredPids);
  widen_event_filter(provider, other);
}

std::vector<uint64_t> option_words(uint32_t buffer_kb, wprp::CodeMode code_mode, std::optional<uint64_t> learned) {
  const auto word = [&](uint64_t base, uint64_t first_mode) {
    const uint64_t others = base & ~(kFieldBits << kSizeShift | kFieldBits << kCodeModeShift);
    const auto size = static_cast<uint64_t>(std::countr_zero(buffer_kb / kSmallestTraceKb));
    return others | size << kSizeShift | (first_mode + static_cast<uint64_t>(code_mode)) << kCodeModeShift;
  };
  std::vector<uint64_t> words;
  if (learned) words.push_back(word(*learned, (*learned >> kCodeModeShift & kFieldBits) / kCodeModes * kCodeModes));
  add_once(words, word(kRingBufferMode, 0));
  add_once(words, word(kRingBufferMode, kCodeModes));
  return words;
}

ProcessorTracePlan plan_of(const Draft::ProcessorTrace& trace, const PlanContext& context) {
  ProcessorTracePlan plan{.triggers = trace.triggers, .pids = trace.pids};
  if (plan.triggers.empty()) plan.triggers = {events::hooks::kContextSwitch};
  if (trace.option) {
    plan.buffer_kb = kSmallestTraceKb << (*trace.option >> kSizeShift & kFieldBits);
    plan.options = {*trace.option};
  } else {
    plan.buffer_kb = trace.buffer_kb.value_or(kDefaultTraceKb);
    plan.options =
        option_words(plan.buffer_kb, trace.code_mode.value_or(wprp::CodeMode::kBoth), context.learned_ipt_option);
  }
  return plan;
}

uint64_t space_kb(const wprp::Buffers& buffers, const PlanContext& context) {
  const uint64_t kb = buffers.count_is_percent ? (context.memory_bytes >> 10) * std::min(buffers.count, 100U) / 100
                                               : uint64_t{buffers.size_kb} * buffers.count;
  return buffers.max_mb ? std::min(kb, uint64_t{*buffers.max_mb} << 10) : kb;
}

BufferPlan buffer_plan(Draft& draft, const std::vector<wprp::Buffers>& collectors,
                       const api::CaptureRequest::Buffers& asked, const PlanContext& context) {
  uint32_t size_kb = kMinBufferKb;
  uint64_t total_kb = 0;
  for (const wprp::Buffers& buffers : collectors) {
    size_kb = std::max(size_kb, buffers.size_kb);
    total_kb += space_kb(buffers, context);
  }
  size_kb = asked.size_kb.value_or(size_kb);
  uint64_t count = asked.count ? *asked.count : std::max(total_kb / size_kb, kMinBuffers);
  const uint64_t allowed_kb = std::min(kMaxBufferSpaceKb, (context.memory_bytes >> 10) / kMemoryPerBufferSpace);
  if (const uint64_t allowed = std::max(allowed_kb / size_kb, kMinBuffers); count > allowed) {
    draft.ignore(fmt::format("The buffers get {} MB of memory, not the {} MB asked for.", allowed * size_kb >> 10,
                             count * size_kb >> 10));
    count = allowed;
  }
  const uint64_t reserved = std::max(count / kBuffersPerReserved, std::min(count, kMinBuffers));
  return {size_kb, static_cast<uint32_t>(reserved), static_cast<uint32_t>(count)};
}

void switch_on(Plan& plan, const std::vector<HookId>& hooks) {
  for (const HookId hook : hooks) {
    if (const auto mask = events::switch_of(hook)) plan.masks.set(*mask);
  }
}

bool has_addresses(const Plan& plan) {
  return !plan.stacks.empty() || plan.processor_trace || plan.heap_events ||
         std::ranges::any_of(plan.providers, &ProviderPlan::stacks);
}

}  // namespace

void Draft::add_stack(HookId hook) {
  std::vector<HookId>& stacks = events::is_heap_hook(hook) && plan.heap_events ? plan.heap_events->stacks : plan.stacks;
  if (stacks.size() < wprp::kMaxStackEvents) {
    add_once(stacks, hook);
  } else if (std::ranges::count(stacks, hook) == 0) {
    ignore(fmt::format("Only the first {} of the events with stacks get them.", wprp::kMaxStackEvents));
  }
}

void Draft::add_provider(ProviderPlan provider) {
  // Classic providers take 0 for nothing, so "everything" is spelt out.
  if (provider.level == 0) provider.level = UINT8_MAX;
  if (provider.keywords == 0) provider.keywords = UINT64_MAX;
  if (provider.capture_state_at_start == 0) provider.capture_state_at_start = UINT64_MAX;
  if (provider.capture_state_at_stop == 0) provider.capture_state_at_stop = UINT64_MAX;
  const auto same = std::ranges::find(plan.providers, provider.guid, &ProviderPlan::guid);
  if (same == plan.providers.end()) {
    plan.providers.push_back(std::move(provider));
  } else {
    merge(*same, std::move(provider));
  }
}

void Draft::ignore(std::string sentence) {
  add_once(plan.ignored, std::move(sentence));
}

Plan finish(Draft draft, const api::CaptureRequest::Buffers& asked, const PlanContext& context) {
  Plan& plan = draft.plan;
  if (draft.processor_trace) {
    plan.processor_trace = plan_of(*draft.processor_trace, context);
    plan.default_duration = kProcessorTraceDuration;
    switch_on(plan, plan.processor_trace->triggers);
  }
  switch_on(plan, plan.pmc_events);
  if (!plan.pmc_sources.empty()) plan.masks.set(masks::kPmcProfile);
  // Without these, no event could be given a process's name, nor any address a module's.
  plan.masks.set(masks::kProcess | masks::kThread);
  if (has_addresses(plan)) plan.masks.set(masks::kLoader);

  if (plan.masks.has(masks::kSampledProfile) && !plan.sampling_interval)
    plan.sampling_interval = kDefaultSamplingInterval;
  if (plan.masks.has(masks::kExitLatency)) plan.exit_latency_percent = kExitLatencyPercent;
  plan.rundowns = {.power = plan.masks.has(masks::kPower),
                   .topology = plan.masks.has(masks::kCpuConfig),
                   .file_names = plan.masks.has(masks::kFileName)};

  if (draft.buffers.empty()) draft.buffers = {plan.processor_trace ? kLargeBuffers : kUsualBuffers};
  plan.buffers = buffer_plan(draft, draft.buffers, asked, context);
  if (plan.heap_events) {
    plan.heap_events->buffers = buffer_plan(draft, {draft.heap_buffers.value_or(kLargeBuffers)}, asked, context);
  }
  plan.sources = sources_in(plan);
  return std::move(plan);
}

Error unknown_name(std::string_view what, std::string_view name, const std::vector<std::string>& known,
                   std::string_view advice) {
  const std::optional<std::string> nearest = api::nearest_name(name, known);
  return {ErrorCode::kInvalidArgument, fmt::format("There is no {} {}.", what, api::in_quotes(name)),
          (nearest ? fmt::format("Did you mean {}? ", *nearest) : "") + std::string(advice)};
}

}  // namespace etwlens::capture
