#include "storage/queries/heap/replay.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/heap/replay.h"
#include "storage/trace/event_scan.h"

namespace etwlens::storage {
namespace {

constexpr std::array kReplayedSources = {heap::Source::kHeapEvents, heap::Source::kVirtualAlloc};
constexpr uint64_t kLowestKernelAddress = uint64_t{1} << 63;

EventFilter events_of(heap::Source source, ProcessId process, TimeRange range = {}) {
  return {.range = range, .process = process, .type = [source](const TypeInfo& info) {
            return heap::Replay::reads(source, info.type);
          }};
}

bool has_events(TraceReader& reader, heap::Source source, ProcessId process) {
  return EventScan(reader, events_of(source, process)).next() != nullptr;
}

[[noreturn]] void refuse_without_events(heap::Source source, const Process& process) {
  const bool is_heap = source == heap::Source::kHeapEvents;
  throw Error(
      ErrorCode::kNotFound,
      fmt::format("The trace has no {} events of the process with pid {} and process_id {}.",
                  is_heap ? "heap" : "VirtualAlloc", process.pid, static_cast<int64_t>(process.id)),
      fmt::format("Choose another process, or record with the source {}.", is_heap ? "heap_events" : "virtual_memory"));
}

class EventStacks {
 public:
  explicit EventStacks(TraceReader& reader) : reader_(reader) {}

  heap::StackIndex add(EventId id, heap::StackTable& stacks) {
    reader_.progress().check();
    const StoredEvent event = reader_.event(id);
    const std::optional<StackId> stack = event.stack_id();
    if (!stack) return heap::kNoStack;
    const auto [known, is_new] = known_.try_emplace(*stack);
    if (is_new) {
      const std::vector<uint64_t> frames = user_frames(event);
      known->second = frames.empty() ? heap::kUnknownStack : stacks.add(frames);
    }
    return known->second;
  }

 private:
  // The kernel's frames only show how the event was logged, and no other source has them.
  std::vector<uint64_t> user_frames(const StoredEvent& event) const {
    std::vector<uint64_t> frames;
    for (const uint64_t address : event.stack_addresses()) {
      const bool is_in_kernel =
          address >= kLowestKernelAddress || reader_.index().modules.at(nullptr, address, event.ts()) != nullptr;
      if (!is_in_kernel) frames.push_back(address);
    }
    return frames;
  }

  TraceReader& reader_;
  std::unordered_map<StackId, heap::StackIndex> known_;
};

// Empty if the trace holds all that was logged in the range.
std::string what_is_missing(const TraceInfo& trace, TimeRange range) {
  if (trace.has_expired(range)) {
    return fmt::format("Events before {} have expired, so blocks from that time may be missing.",
                       trace.time_at(trace.whole_from.value_or(0)).to_string());
  }
  const LossTotal lost = trace.loss_in(range);
  const bool is_counted = lost.events() != 0 || lost.buffers != 0;
  if (!is_counted && lost.outages == 0) return "";
  const std::string cause =
      is_counted ? fmt::format("The trace lost {} events and {} buffers that may be from before this moment",
                               lost.events(), lost.buffers)
                 : "Recording was interrupted before this moment";
  return cause + ", so blocks may be missing, or be listed although they were freed.";
}

// A ts may be negative, and a minus sign would end the trace's part of the id.
std::string id_of(const std::string& trace, const ReplayPoint& point) {
  return snapshot_id(trace, fmt::format("{}.{}.{}", heap::name_of(point.source), static_cast<int64_t>(point.process),
                                        static_cast<uint64_t>(point.at)));
}

}  // namespace

std::optional<heap::Source> replayable_source(TraceReader& reader, ProcessId process) {
  for (const heap::Source source : kReplayedSources) {
    if (has_events(reader, source, process)) return source;
  }
  return std::nullopt;
}

LoadedSnapshot replay_snapshot(TraceReader& reader, ReplayPoint point) {
  const TraceInfo& trace = reader.info();
  const Process& process = reader.process(point.process);
  if (!has_events(reader, point.source, point.process)) refuse_without_events(point.source, process);
  point.at = std::clamp(point.at, trace.first_ts, std::max(trace.first_ts, trace.last_ts));
  const TimeRange range{.from = process.start.value_or(TimeRange().from), .to = point.at + 1};

  const std::unique_ptr<heap::Replay> replay = heap::Replay::of(point.source);
  EventScan scan(reader, events_of(point.source, point.process, {.to = range.to}));
  while (const StoredEvent* const event = scan.next()) replay->add(event->record(), event->id());
  EventStacks stacks(reader);
  heap::Snapshot content = replay->snapshot([&](EventId id, heap::StackTable& table) { return stacks.add(id, table); });
  content.modules = modules_at(reader.index().modules, point.process, point.at);
  if (std::string missing = what_is_missing(trace, range); !missing.empty()) content.flaw = std::move(missing);

  SnapshotInfo info{.id = id_of(trace.id, point),
                    .trace = trace.id,
                    .made_up = trace.made_up,
                    .source = point.source,
                    .ts = point.at,
                    .time = trace.time_at(point.at),
                    .pid = process.pid,
                    .process = process.id,
                    .process_name = process.name,
                    .totals = totals_of(content),
                    .problem = content.flaw};
  return {std::move(info), std::move(content)};
}

std::optional<ReplayPoint> replay_point_of(const std::string& id) {
  const size_t first_dot = id.find('.');
  const size_t last_dot = id.rfind('.');
  if (first_dot == last_dot) return std::nullopt;
  const std::optional<uint64_t> process = parse_unsigned(id.substr(first_dot + 1, last_dot - first_dot - 1));
  const std::optional<uint64_t> at = parse_unsigned(id.substr(last_dot + 1));
  if (!process || !at) return std::nullopt;
  for (const heap::Source source : kReplayedSources) {
    const ReplayPoint point{source, ProcessId{static_cast<int64_t>(*process)}, static_cast<Nanos>(*at)};
    if (id_of(trace_of_snapshot(id), point) == id) return point;
  }
  return std::nullopt;
}

}  // namespace etwlens::storage
