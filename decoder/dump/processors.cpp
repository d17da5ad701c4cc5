#include "decoder/dump/processors.h"

#include <algorithm>

#include "decoder/dump/codes.h"
#include "decoder/dump/reading.h"

namespace etwlens::dump {
namespace {

constexpr uint32_t kCpusPerGroup = 64;
constexpr uint64_t kFreezeStateMask = 0xF;

constexpr Nanos kMinSilence = kNanosPerSecond;
// Processors stopped at about the same time if they did within this, or within a quarter of the silence after.
constexpr Nanos kSameTime = kNanosPerSecond / 2;
constexpr Nanos kSilencePerSpread = 4;

std::optional<bool> is_set(std::optional<uint64_t> value) {
  return value ? std::optional(*value != 0) : std::nullopt;
}

std::optional<bool> read_deep_idle(const Kernel& kernel, const Processor& processor) {
  const auto set_in = [&](std::string_view link, std::string_view node) {
    return kernel.read(kernel.read(processor.prcb, "_KPRCB", link).value_or(0), node, "DeepIdleSet");
  };
  std::optional<uint64_t> set = set_in("SchedulerSubNode", "_KSCHEDULER_SUBNODE");
  if (!set) set = set_in("ParentNode", "_KNODE");
  const std::optional<uint64_t> bit =
      kernel.dump().cpus <= kCpusPerGroup ? processor.cpu : kernel.read(processor.prcb, "_KPRCB", "GroupIndex");
  if (!set || !bit || *bit >= kCpusPerGroup) return std::nullopt;
  return (*set >> *bit & 1) != 0;
}

Processor read_processor(const Kernel& kernel, uint32_t cpu, uint64_t prcb) {
  const auto field = [&](std::string_view name) { return kernel.read(prcb, "_KPRCB", name); };
  Processor processor{.cpu = cpu, .prcb = prcb, .current_thread = field("CurrentThread").value_or(0)};
  processor.in_dpc = is_set(field("DpcRoutineActive"));
  if (const auto idle_thread = field("IdleThread"); idle_thread && processor.current_thread != 0) {
    processor.idle = *idle_thread == processor.current_thread && processor.in_dpc != true;
  }
  processor.deep_idle = read_deep_idle(kernel, processor);
  processor.has_next_thread = is_set(field("NextThread"));
  if (const auto targets = field("TargetCount")) {
    processor.ipi_targets = static_cast<uint32_t>(*targets);
    processor.waits_on_ipi = *targets != 0 || field("PacketBarrier").value_or(0) != 0;
  }
  if (const auto state = field("IpiFrozen")) {
    if ((*state & kFreezeStateMask) == kFrozen) processor.froze = true;
    if ((*state & kFreezeStateMask) == kAskedToFreeze) processor.froze = false;
  }
  if (const auto mhz = field("MHz"); mhz.value_or(0) != 0) processor.mhz = static_cast<uint32_t>(mhz.value_or(0));
  if (const auto context = field("Context"); context && processor.froze != false) {
    processor.registers = parse_context(kernel.dump().machine, kernel.memory().bytes(*context, kContextPrefixSize));
  }
  return processor;
}

// The one that the dump names, else that has the header's stack, else the only one that was not told to freeze.
Processor* crashed_among(std::vector<Processor>& processors, const KernelRoots& roots, const BugCheck& bug_check) {
  if (roots.crashed_cpu) return *roots.crashed_cpu < processors.size() ? &processors[*roots.crashed_cpu] : nullptr;
  const auto same_stack = std::ranges::find_if(processors, [&](const Processor& processor) {
    return processor.registers && bug_check.registers && processor.registers->sp() == bug_check.registers->sp();
  });
  if (same_stack != processors.end()) return &*same_stack;
  const auto ran_on = [](const Processor& processor) { return !processor.froze.has_value(); };
  return std::ranges::count_if(processors, ran_on) == 1 ? &*std::ranges::find_if(processors, ran_on) : nullptr;
}

// Those that were silent before the end, less any that fell silent much later than the middle one. One that fell silent
// earlier was asleep already.
Stall stall_by_events(std::span<const Processor> processors, std::span<const std::optional<Nanos>> last_active,
                      Nanos end) {
  const auto is_silent = [&](const Processor& processor) {
    const bool is_stuck = processor.idle == true || processor.waits_on_ipi == true;
    return is_stuck && last_active[processor.cpu].value_or(-kMaxNanos) <= end - kMinSilence;
  };
  std::vector<Nanos> times;
  for (const Processor& processor : processors) {
    if (const auto last = last_active[processor.cpu]; last && is_silent(processor)) times.push_back(*last);
  }
  if (times.empty()) return {};
  std::ranges::sort(times);
  const Nanos middle = times[times.size() / 2];
  const Nanos near = std::max(kSameTime, (end - middle) / kSilencePerSpread);
  const auto together = std::ranges::count_if(times, [&](Nanos time) { return std::abs(time - middle) <= near; });
  if (static_cast<size_t>(together) * 2 < processors.size()) return {};

  // Those that spin on an IPI stopped with the rest, but are awake.
  Stall stall;
  TimeRange stopped = {kMaxNanos, -kMaxNanos};
  for (const Processor& processor : processors) {
    const std::optional<Nanos> last = last_active[processor.cpu];
    if (!is_silent(processor) || processor.waits_on_ipi == true || (last && *last - middle > near)) continue;
    stall.cpus.push_back(processor.cpu);
    if (last && middle - *last <= near) stopped = {std::min(stopped.from, *last), std::max(stopped.to, *last + 1)};
  }
  if (stopped.from < stopped.to) stall.stopped = stopped;
  return stall;
}

// Without times, only an unanswered call tells sleep from failure.
Stall stall_by_state(std::span<const Processor> processors, bool is_waited_on) {
  Stall stall;
  for (const Processor& processor : processors) {
    const bool is_asleep = processor.deep_idle == true && processor.waits_on_ipi != true;
    if (is_asleep && (is_waited_on || processor.froze == false)) stall.cpus.push_back(processor.cpu);
  }
  return stall.cpus.size() * 2 >= processors.size() ? stall : Stall();
}

}  // namespace

std::vector<Processor> read_processors(const Kernel& kernel) {
  const Dump& dump = kernel.dump();
  std::vector<Processor> processors;
  if (!dump.bug_check) return processors;
  const std::optional<uint64_t> block = kernel.global("KiProcessorBlock");
  processors.reserve(dump.cpus);
  for (uint32_t cpu = 0; cpu < dump.cpus; ++cpu) {
    const auto prcb = block ? kernel.memory().value<uint64_t>(*block + cpu * sizeof(uint64_t)) : std::nullopt;
    processors.push_back(read_processor(kernel, cpu, prcb.value_or(0)));
  }
  if (Processor* const crashed =
          dump.bug_check->is_live ? nullptr : crashed_among(processors, dump.roots, *dump.bug_check)) {
    crashed->crashed = true;
    if (crashed->current_thread == 0) crashed->current_thread = dump.roots.crashed_thread;
    crashed->registers =
        dump.exception && dump.exception->registers ? dump.exception->registers : dump.bug_check->registers;
  }
  return processors;
}

std::optional<Stall> find_stall(const BugCheck& bug_check, std::span<const Processor> processors,
                                std::span<const std::optional<Nanos>> last_active, Nanos end) {
  std::vector<uint32_t> waiters;
  for (const Processor& processor : processors) {
    if (processor.waits_on_ipi == true) waiters.push_back(processor.cpu);
  }
  const bool is_watchdog = is_watchdog_code(bug_check.code);
  // At any moment some processor may be waiting on an IPI, so by itself that is no sign.
  if (!is_watchdog && std::ranges::count(processors, false, &Processor::froze) == 0) return std::nullopt;
  const bool has_events = std::ranges::any_of(last_active, [](const auto& last) { return last.has_value(); });
  Stall stall = has_events ? stall_by_events(processors, last_active, end)
                           : stall_by_state(processors, is_watchdog && !waiters.empty());
  if (stall.cpus.empty()) return std::nullopt;
  stall.waiting_cpus = std::move(waiters);
  return stall;
}

}  // namespace etwlens::dump
