#include "storage/trace/excerpt.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"
#include "decoder/events/stack_records.h"
#include "decoder/writers/kernel_events.h"
#include "storage/trace/event_scan.h"
#include "storage/trace/excerpt_state.h"

namespace etwlens::storage {
namespace {

// A thread's user stack is written when it next leaves the kernel.
constexpr Nanos kLatestStack = 60 * kNanosPerSecond;
constexpr uint8_t kStackWalkFrames = 32;
constexpr size_t kStackOwnerBytes = 16;
constexpr uint8_t kContextSwitchOpcode = 36;
// They say what is sampled and how often.
constexpr auto kSamplingSettings = std::to_array<uint8_t>({48, 72, 73, 74});

bool describes_recording(const EventType& type) {
  const Stream stream = stream_of(type);
  return stream == Stream::kMachine || stream == Stream::kSchemas ||
         (stream == Stream::kSamples && std::ranges::count(kSamplingSettings, type.opcode) != 0);
}

// The last raw time from `first` to `last` that the clock puts before `end`, as it does `first`.
int64_t last_raw_time_before(const Clock& clock, int64_t first, int64_t last, Nanos end) {
  while (first < last) {
    const int64_t middle = std::midpoint(last, first);  // rounds towards `last`
    if (clock.to_nanos(middle) < end) {
      first = middle;
    } else {
      last = middle - 1;
    }
  }
  return first;
}

class ExcerptReader {
 public:
  ExcerptReader(TraceReader& reader, const Excerpt& excerpt, ExcerptSink& sink)
      : reader_(reader),
        excerpt_(excerpt),
        sink_(sink),
        range_(excerpt_info(reader.info(), excerpt.range).span()),
        state_(reader.index(), excerpt, range_),
        select_key_(
            reader.database().prepare("SELECT part FROM stack_keys WHERE key = ? AND ts >= ? ORDER BY ts LIMIT 1")) {}

  void run() {
    copy_descriptions({.to = range_.from}, range_.from);
    for (EventScan scan(reader_, {.range = range_}); const StoredEvent* const event = scan.next();) copy(*event);
    const EventFilter late_stacks{.range = {range_.to, range_.to + kLatestStack}, .type = is_stack_walk};
    for (EventScan scan(reader_, late_stacks); const StoredEvent* const event = scan.next();) copy(*event);
    copy_descriptions({.from = range_.to}, range_.to - 1);
    state_.write_to(sink_);
  }

 private:
  static bool is_stack_walk(const TypeInfo& info) { return info.type.provider == providers::kStackWalk; }

  void copy_descriptions(TimeRange from, Nanos edge) {
    const EventFilter filter{.range = from,
                             .type = [](const TypeInfo& info) { return describes_recording(info.type); }};
    for (EventScan scan(reader_, filter); const StoredEvent* const event = scan.next();) {
      Event record = event->record();
      record.raw_time = 0;
      emit(record, *event, {.frequency = event->clock().frequency, .origin = edge});
    }
  }

  void copy(const StoredEvent& event) {
    if (!is_wanted(event)) return;
    const Event record = event.record();
    const std::optional<events::StackRecord> stack = events::read_stack_record(record);
    if (is_stack_walk(event.type())) {
      if (stack) copy_stack_walk(record, *stack, event);
      return;
    }
    if (!emit(record, event, event.clock())) return;
    state_.note(event);
    if (!stack || stack->kind != events::StackRecord::Kind::kKeyUse) return;
    // The event carries the key itself, so the key gets a definition of the same instant.
    if (const std::vector<uint64_t> frames = frames_of(stack->key, event.ts()); !frames.empty()) {
      emit(writers::stack_key_definition({record.raw_time, record.cpu}, stack->key, frames), event, event.clock());
    }
  }

  bool is_wanted(const StoredEvent& event) const {
    if (excerpt_.processes.empty()) return true;
    const EventType& type = event.type().type;
    return event.pid() == kNoId || state_.is_chosen(event.process()) || describes_recording(type) ||
           (type.provider == providers::kThread && type.opcode == kContextSwitchOpcode);
  }

  void copy_stack_walk(Event record, const events::StackRecord& stack, const StoredEvent& event) {
    using Kind = events::StackRecord::Kind;
    const Clock& clock = event.clock();
    if (stack.kind == Kind::kKeyDefinition || !range_.contains(clock.to_nanos(stack.event_raw_time))) return;
    if (event.ts() >= range_.to) {
      record.raw_time = last_raw_time_before(clock, stack.event_raw_time, record.raw_time, range_.to);
    }
    const std::vector<uint64_t> frames =
        stack.kind == Kind::kKeyUse ? frames_of(stack.key, event.ts()) : std::vector<uint64_t>();
    ByteWriter payload;
    if (!frames.empty()) {
      payload.bytes(record.payload.first(kStackOwnerBytes));
      for (const uint64_t frame : frames) payload.pointer(frame, stack.pointer_size);
      record.type.opcode = kStackWalkFrames;
      record.payload = payload.view();
    }
    emit(record, event, clock);
  }

  // Empty if the trace lacks the key's definition.
  std::vector<uint64_t> frames_of(uint64_t key, Nanos used) {
    if (!select_key_.with(key, used).step()) return {};
    const JoinedStack stack{.parts = {select_key_.integer<uint64_t>(0)}};
    select_key_.reset();
    return reader_.stacks().addresses(stack);
  }

  bool emit(Event record, const StoredEvent& source, const Clock& clock) {
    if (excerpt_.edit_event && !excerpt_.edit_event(record, source)) return false;
    sink_.add_event(record, clock);
    return true;
  }

  TraceReader& reader_;
  const Excerpt& excerpt_;
  ExcerptSink& sink_;
  const TimeRange range_;
  ExcerptState state_;
  sqlite::Statement select_key_;
};

}  // namespace

TraceInfo excerpt_info(const TraceInfo& trace, TimeRange range) {
  range = range.within(trace.span());
  if (range.from >= range.to) {
    throw Error(ErrorCode::kInvalidArgument, "The trace has no part of that range of time.",
                "Choose a range between the trace's first_ts and last_ts.");
  }
  TraceInfo info = trace;
  info.first_ts = range.from;
  info.last_ts = range.to - 1;
  info.losses = trace.losses_in(range);
  const auto after = std::ranges::upper_bound(trace.anchors, range.from, {}, &Anchor::ts);
  info.anchors.assign(after == trace.anchors.begin() ? after : after - 1,
                      std::ranges::lower_bound(trace.anchors, range.to, {}, &Anchor::ts));
  // The state records before this time have no events from which to derive them again.
  if (range.from > trace.first_ts) info.whole_from = std::max(range.from, trace.whole_from.value_or(range.from));
  return info;
}

void read_excerpt(TraceReader& reader, const Excerpt& excerpt, ExcerptSink& sink) {
  if (reader.info().kind == kDumpTraceKind || reader.info().kind == kUmdhTraceKind) {
    throw Error(ErrorCode::kConflict, "A part cannot be cut from a trace that was made from a dump or a UMDH file.",
                "Use the file itself.");
  }
  ExcerptReader(reader, excerpt, sink).run();
}

}  // namespace etwlens::storage
