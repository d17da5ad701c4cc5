#include "storage/queries/power/power_trace.h"

#include <algorithm>

#include "decoder/events/providers.h"
#include "decoder/power/idle_records.h"
#include "storage/queries/cpu/switch_scan.h"
#include "storage/queries/evidence.h"

namespace etwlens::storage {

using power::Id;

PowerTrace::PowerTrace(TraceReader& reader, TimeRange range, std::optional<uint16_t> only_cpu)
    : reader_(reader), range_(range.within(reader.info().span())), only_cpu_(only_cpu), unknown_layouts_(range_) {
  for (const Loss& loss : reader.info().losses) {
    if (loss.is_outage()) outages_.push_back(loss.range);
  }
  EventScan ids = scan({}, {Id::kProcessorId});
  while (const StoredEvent* const event = ids.next()) {
    if (const std::optional<events::Fields> decoded = fields(*event)) topology_.learn(*decoded);
  }
  if (holds([](const TypeInfo& type) { return power::is_transition(type.type); })) {
    idle_source_ = IdleSource::kIdleEvents;
  } else if (holds(is_context_switch)) {
    idle_source_ = IdleSource::kContextSwitches;
  }
  level_sources_.speed_from_kernel = !topology_.has_several_groups() && holds([](const TypeInfo& type) {
    return is(type.type, power::Opcode::kSpeedChange);
  }) && !holds([](const TypeInfo& type) { return is(type.type, Id::kPerfStateHv); });
  level_sources_.delivered_from_utility = !holds([](const TypeInfo& type) {
    return power::is_any(type.type, {Id::kDelivered, Id::kDeliveredHv, Id::kDeliveredInMhz});
  });
}

TimeRange PowerTrace::held(Stream stream) const {
  const TraceInfo& info = reader_.info();
  if (!info.whole_from) return info.span();
  // A stream's oldest chunks expire first, whatever becomes of the others.
  const auto& chunks = reader_.index().earliest_first;
  const auto oldest = std::ranges::find(chunks, stream, &ChunkSummary::stream);
  const Nanos from = oldest != chunks.end() ? std::min((*oldest)->first_ts, *info.whole_from) : *info.whole_from;
  return TimeRange{.from = from}.within(info.span());
}

bool PowerTrace::touches_outage(TimeRange span) const {
  return std::ranges::any_of(outages_,
                             [span](TimeRange outage) { return outage.from < span.to && span.from < outage.to; });
}

bool PowerTrace::is_everyone(size_t processors) const {
  const size_t wanted = only_cpu_ ? 1 : reader_.info().cpus;
  return wanted != 0 && processors >= wanted;
}

EventScan PowerTrace::scan(TimeRange range, TypeTest type, Order order) const {
  return {reader_, {.range = range, .type = std::move(type)}, order};
}

EventScan PowerTrace::scan(TimeRange range, std::vector<Id> ids, Order order) const {
  const auto is_listed = [listed = std::move(ids)](const TypeInfo& type) {
    return std::ranges::any_of(listed, [&type](Id id) { return is(type.type, id); });
  };
  return scan(range, is_listed, order);
}

std::optional<events::Fields> PowerTrace::fields(const StoredEvent& event) {
  events::DecodedEvent decoded = event.decode();
  if (!decoded.problem) return std::move(decoded.fields);
  unknown_layouts_.add(event, *decoded.problem);
  return std::nullopt;
}

void PowerTrace::note_undescribed(const StoredEvent& event) {
  unknown_layouts_.add(event,
                       "The trace does not describe the members of its table, so only their bytes are given. Record it "
                       "live, or with the profile power.wprp, which both keep Windows' description.");
}

bool PowerTrace::holds(bool (*is_evidence)(const TypeInfo& type)) const {
  return holds_events(reader_.index(), is_evidence);
}

void PowerTrace::note_unreadable(const StoredEvent& event) {
  const EventType& type = event.type().type;
  if (topology_.has_several_groups() && is(type, power::Opcode::kTargetChange)) {
    unknown_layouts_.add(event, "The record does not say which of the machine's processor groups it is about.");
  } else if (type.provider == providers::kProcessorPower) {
    unknown_layouts_.add(event, "Its fields are not the known ones, or it is about a processor that no rundown lists.");
  } else {
    unknown_layouts_.add(event, "Its version, its length or a value in it is not that of a known layout.");
  }
}

}  // namespace etwlens::storage
