#include "storage/queries/cpu/profile.h"

#include "storage/queries/cpu/scheduling.h"

namespace etwlens::storage {
namespace {

class CpuProfileLoader {
 public:
  CpuProfileLoader(TraceReader& reader, const CpuQuery& query, CpuFrames frames, CpuCounts& counts)
      : reader_(reader), query_(query), frames_(frames), counts_(counts), builder_(reader) {}

  CpuProfile load() && {
    if (query_.measure == CpuMeasure::kSamples) {
      add_samples(query_.filter.range, kOne);
      if (query_.baseline) add_samples(*query_.baseline, kOneOfBaseline);
    } else if (query_.measure == CpuMeasure::kSystemCalls) {
      add_system_calls(query_.filter.range, kOne);
      if (query_.baseline) add_system_calls(*query_.baseline, kOneOfBaseline);
    } else {
      PauseScan scan(reader_);
      while (const std::optional<cpu::Pause> pause = scan.next()) add_pause(*pause);
      counts_.flaws = scan.flaws();
    }
    return std::move(builder_).finish();
  }

 private:
  using Occurrence = CpuProfileBuilder::Occurrence;

  static constexpr cpu::Weight kOne = {.amount = 1, .events = 1};
  static constexpr cpu::Weight kOneOfBaseline = {.baseline = 1};

  void add_samples(TimeRange range, cpu::Weight weight) {
    EventFilter filter = query_.filter;
    filter.range = range;
    filter.type = [is_timer = query_.source == cpu::kTimerSource](const TypeInfo& type) {
      return is_timer ? cpu::is_timer_sample(type.type) : cpu::is_counter_sample(type.type);
    };
    EventScan scan(reader_, filter);
    while (const StoredEvent* const event = scan.next()) {
      const std::optional<cpu::Sample> sample = cpu::read_sample(event->record());
      if (!sample) {
        counts_.flaws.unreadable += weight.events;
      } else if (sample->source == query_.source) {
        add_sample(*event, *sample, weight);
      }
    }
  }

  void add_sample(const StoredEvent& event, const cpu::Sample& sample, cpu::Weight weight) {
    Occurrence occurrence{.owner = CpuOwner::at(reader_.index(), event.tid(), event.ts()), .ts = event.ts()};
    counts_.events += weight.events;
    if (occurrence.owner.is_idle() && !sample.in_dpc && !sample.in_isr) {
      counts_.idle += weight.events;
      if (!query_.with_idle) return;
    }
    if (frames_ == CpuFrames::kWith) occurrence.sampled_address = sample.address;
    add(occurrence, event.id(), event.cpu(), weight);
  }

  void add_system_calls(TimeRange range, cpu::Weight weight) {
    SystemCallScan scan(reader_, range);
    while (const std::optional<cpu::SystemCall> call = scan.next()) {
      Occurrence occurrence{.owner = CpuOwner::at(reader_.index(), call->tid, call->ts), .ts = call->ts};
      if (!occurrence.owner.passes(query_.filter) || query_.filter.cpu.value_or(call->cpu) != call->cpu) continue;
      counts_.events += weight.events;
      add(occurrence, call->event_id, call->cpu, weight);
    }
    if (weight.events != 0) counts_.flaws = scan.flaws();
  }

  void add_pause(const cpu::Pause& pause) {
    const std::optional<TimeRange> time = query_.measure == CpuMeasure::kReady ? pause.ready() : pause.waiting();
    if (!time || (query_.wait_reason && pause.wait_reason != query_.wait_reason)) return;
    if (query_.measure == CpuMeasure::kWake && !pause.wake) return;
    const std::optional<uint64_t> amount = time_within(*time, query_.filter.range);
    const std::optional<uint64_t> baseline = query_.baseline ? time_within(*time, *query_.baseline) : std::nullopt;
    if (!amount && !baseline) return;
    const std::optional<CpuOwner> owner = chosen_owner(reader_.index(), pause, query_.filter);
    if (!owner) return;

    const cpu::Weight weight{amount.value_or(0), amount ? 1U : 0U, baseline.value_or(0)};
    counts_.events += weight.events;
    Occurrence occurrence{.owner = *owner, .ts = pause.until};
    if (query_.measure == CpuMeasure::kWake) {
      const cpu::Wake& wake = pause.wake.value();
      occurrence = {.owner = CpuOwner::at(reader_.index(), wake.waker_tid, wake.ts), .ts = wake.ts};
      add(occurrence, wake.event_id, wake.cpu, weight);
      return;
    }
    if (query_.measure == CpuMeasure::kWait) occurrence.wait_reason = pause.wait_reason;
    if (pause.resumed) {
      add(occurrence, pause.resumed->event_id, pause.resumed->cpu, weight);
    } else {
      add_joined(occurrence, weight);
    }
  }

  // With the stack that its thread had at that event.
  void add(Occurrence& occurrence, EventId event, uint16_t processor, cpu::Weight weight) {
    const uint32_t tid = occurrence.owner.tid;
    if (frames_ == CpuFrames::kWith) {
      occurrence.stack = reader_.stacks().join({event, occurrence.ts, processor, tid, tid});
      // Without switches, only a stack record tells whose system call it was.
      if (occurrence.stack && tid == kNoId) {
        occurrence.owner = CpuOwner::at(reader_.index(), occurrence.stack->tid, occurrence.ts);
      }
    }
    add_joined(occurrence, weight);
  }

  void add_joined(Occurrence& occurrence, cpu::Weight weight) {
    if (frames_ == CpuFrames::kWith && !occurrence.stack) counts_.without_stack += weight.events;
    if (occurrence.stack && !occurrence.stack->complete) counts_.incomplete_stacks += weight.events;
    builder_.add(std::move(occurrence), weight);
  }

  TraceReader& reader_;
  const CpuQuery& query_;
  CpuFrames frames_;
  CpuCounts& counts_;
  CpuProfileBuilder builder_;
};

}  // namespace

double CpuQuery::baseline_scale() const {
  const auto length = [](TimeRange range) { return static_cast<double>(range.to) - static_cast<double>(range.from); };
  return baseline && length(*baseline) > 0 ? length(filter.range) / length(*baseline) : 0;
}

CpuProfile load_cpu_profile(TraceReader& reader, const CpuQuery& query, CpuFrames frames, CpuCounts& counts) {
  return CpuProfileLoader(reader, query, frames, counts).load();
}

}  // namespace etwlens::storage
