#include "storage/queries/ipt/events.h"

#include "decoder/events/kernel_names.h"
#include "decoder/events/providers.h"

namespace etwlens::storage {
namespace {

// Keeps a trace whose clock stands still from costing a scan for each event.
constexpr size_t kMaxCandidates = 1024;

bool can_trigger(const TypeInfo& info) {
  const Guid& provider = info.type.provider;
  return info.type.kind == EventKind::kClassic && provider != providers::kProcessorTrace &&
         provider != providers::kStackWalk && provider != providers::kEventTrace && provider != providers::kImageId;
}

// Many triggers name no thread, or another one, as a context switch does. Then the processor decides.
int likelihood(const StoredEvent& candidate, const StoredEvent& event, uint32_t tid) {
  const bool on_thread = candidate.tid() == tid || candidate.record().tid == tid;
  const bool on_processor = candidate.cpu() == event.cpu();
  if (!on_thread && !on_processor) return 0;
  return (on_processor ? 4 : 0) + (on_thread ? 2 : 0) + (events::wpr_event_name(candidate.type().type) ? 1 : 0);
}

std::optional<IptTrigger> find_trigger(TraceReader& reader, const StoredEvent& event, const ipt::Payload& payload) {
  const Nanos ts = trigger_time(event, payload);
  EventScan scan(reader, {.range = {ts, ts + 1}, .type = can_trigger});
  std::optional<IptTrigger> best;
  int best_likelihood = 0;
  for (size_t count = 0; count < kMaxCandidates; ++count) {
    const StoredEvent* const candidate = scan.next();
    if (candidate == nullptr) break;
    const int score = likelihood(*candidate, event, payload.tid);
    if (score <= best_likelihood) continue;
    best_likelihood = score;
    const TypeInfo& info = candidate->type();
    best = IptTrigger{candidate->id(), std::string(events::wpr_event_name(info.type).value_or(info.name))};
  }
  return best;
}

EventFilter only_processor_traces(EventFilter filter) {
  filter.type = [](const TypeInfo& info) { return ipt::is_processor_trace(info.type); };
  return filter;
}

// 0 if the trace has no header that tells.
uint64_t nominal_processor_hz(TraceReader& reader) {
  constexpr uint64_t kHzPerMhz = 1'000'000;
  const auto is_header = [](const TypeInfo& info) {
    return info.type.provider == providers::kEventTrace && info.type.opcode == 0;
  };
  EventScan scan(reader, {.type = is_header});
  const StoredEvent* const header = scan.next();
  if (header == nullptr) return 0;
  const events::DecodedEvent decoded = header->decode();
  const events::Field* const mhz = events::find_field(decoded.fields, "CPUSpeed");
  return mhz != nullptr ? events::as_unsigned(mhz->value).value_or(0) * kHzPerMhz : 0;
}

}  // namespace

IptOrigin ipt_origin(const StoredEvent& event) {
  // The thread that wrote it is the one that was being traced.
  const uint32_t writer = event.record().tid;
  const uint32_t tid = writer != kNoId ? writer : event.tid();
  return {{event.ts(), event.id()}, tid != kNoId ? std::optional(tid) : std::nullopt, event.cpu()};
}

IptEventScan::IptEventScan(TraceReader& reader, EventFilter filter, std::optional<EventPosition> after,
                           std::optional<IptOrigin> origin)
    : reader_(reader),
      origin_(origin),
      scan_(reader, only_processor_traces(std::move(filter)), Order::kAscending,
            origin && !after ? origin->position : after) {}

const StoredEvent* IptEventScan::next() {
  const StoredEvent* event = scan_.next();
  while (event != nullptr && origin_ && event->tid() != origin_->tid && event->cpu() != origin_->cpu)
    event = scan_.next();
  return event;
}

IptEvent describe_ipt_event(TraceReader& reader, const StoredEvent& event) {
  IptEvent described{event.id(), event.ts(), event.cpu(), event.pid(), event.tid(), event.process()};
  if (const std::optional<ipt::Payload> payload = ipt::Payload::parse(event.record().payload)) {
    described.trigger = find_trigger(reader, event, *payload);
    described.bytes = payload->ring.size();
    described.wrapped = payload->wrapped();
  }
  return described;
}

std::vector<IptEvent> ipt_events(IptEventScan& scan, size_t limit) {
  std::vector<IptEvent> events;
  while (events.size() < limit) {
    const StoredEvent* const event = scan.next();
    if (event == nullptr) break;
    events.push_back(describe_ipt_event(scan.reader(), *event));
  }
  return events;
}

std::vector<IptEvent> ipt_events(TraceReader& reader, EventFilter filter, std::optional<EventPosition> after,
                                 size_t limit) {
  IptEventScan scan(reader, std::move(filter), after);
  return ipt_events(scan, limit);
}

ipt::ClockRates ipt_clock_rates(TraceReader& reader, EventId id) {
  constexpr unsigned kMtcFrequencyShift = 8;
  ipt::ClockRates rates{.tsc_hz = nominal_processor_hz(reader)};
  const StoredEvent event = reader.event(id);
  const std::optional<ipt::Payload> payload = ipt::Payload::parse(event.record().payload);
  if (payload && !payload->is_bare())
    rates.mtc_exponent = static_cast<uint8_t>(payload->option >> kMtcFrequencyShift & 0xF);
  return rates;
}

Nanos trigger_time(const StoredEvent& event, const ipt::Payload& payload) {
  return event.clock().to_nanos(payload.trigger_raw_time);
}

}  // namespace etwlens::storage
