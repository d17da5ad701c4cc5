#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "decoder/power/by_processor.h"
#include "decoder/power/event_ids.h"
#include "decoder/power/levels.h"
#include "decoder/power/topology.h"
#include "storage/queries/unknown_layouts.h"

namespace etwlens::storage {

enum class IdleSource : uint8_t { kNone, kIdleEvents, kContextSwitches };

// One question's view of a trace's power events: the range, the processors, and what could not be read.
class PowerTrace {
 public:
  using TypeTest = std::function<bool(const TypeInfo&)>;

  PowerTrace(TraceReader& reader, TimeRange range, std::optional<uint16_t> only_cpu = std::nullopt);

  TraceReader& reader() const { return reader_; }
  // Within the trace.
  TimeRange range() const { return range_; }
  // The part of the trace in which none of a stream's events have expired.
  TimeRange held(Stream stream) const;
  TimeRange held_for_idling() const {
    return held(idle_source_ == IdleSource::kContextSwitches ? Stream::kScheduler : Stream::kPower);
  }

  bool touches_outage(TimeRange span) const;

  std::optional<uint16_t> only_cpu() const { return only_cpu_; }
  bool wants(uint16_t cpu) const { return cpu < power::kMaxProcessors && only_cpu_.value_or(cpu) == cpu; }
  // Whether that many processors are all that are wanted, so that a search for one event of each may stop.
  bool is_everyone(size_t processors) const;

  const power::Topology& topology() const { return topology_; }
  IdleSource idle_source() const { return idle_source_; }
  power::LevelSources level_sources() const { return level_sources_; }

  EventScan scan(TimeRange range, TypeTest type, Order order = Order::kAscending) const;
  EventScan scan(TimeRange range, std::vector<power::Id> ids, Order order = Order::kAscending) const;

  // Each of these gives nothing for an event that cannot be read, and notes it in unknown_layouts().
  // The fields of an event that fits its schema to the byte.
  std::optional<events::Fields> fields(const StoredEvent& event);
  // What a reader made of an event.
  template <typename T>
  std::optional<T> checked(const StoredEvent& event, std::optional<T> read) {
    if (!read) note_unreadable(event);
    return read;
  }
  // What read(fields, topology) makes of an event.
  template <typename Read>
  auto from_fields(const StoredEvent& event, const Read& read) {
    const std::optional<events::Fields> decoded = fields(event);
    return decoded ? checked(event, read(*decoded, topology_)) : std::nullopt;
  }

  // For a table whose entries could be told apart, but not their members.
  void note_undescribed(const StoredEvent& event);
  UnknownLayouts& unknown_layouts() { return unknown_layouts_; }

 private:
  bool holds(bool (*is_evidence)(const TypeInfo& type)) const;
  void note_unreadable(const StoredEvent& event);

  TraceReader& reader_;
  TimeRange range_;
  std::vector<TimeRange> outages_;
  std::optional<uint16_t> only_cpu_;
  UnknownLayouts unknown_layouts_;
  power::Topology topology_;
  IdleSource idle_source_ = IdleSource::kNone;
  power::LevelSources level_sources_;
};

}  // namespace etwlens::storage
