#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/json_text.h"
#include "api/routes/event_json.h"
#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "api/routing/spelling.h"
#include "decoder/base/text.h"
#include "storage/queries/event_search.h"
#include "storage/store.h"
#include "storage/trace/events_by_id.h"

namespace etwlens::api {
namespace {

using Steady = std::chrono::steady_clock;
using storage::EventId;
using storage::Loss;

constexpr std::string_view kEventStreamType = "text/event-stream";
constexpr size_t kBatchBytes = 256 << 10;
// A search that finds nothing must still let go of the trace now and then.
constexpr size_t kBatchEvents = 100'000;
constexpr std::chrono::milliseconds kCancelCheckInterval(250);
constexpr std::chrono::seconds kHeartbeatInterval(10);
// Events come out of order, so the stream stays open for this long past `to`.
constexpr Nanos kLatestArrival = 15 * kNanosPerSecond;
constexpr std::array<std::string_view, 3> kStageNames = {"kernel", "queue", "store"};

// JSON text has no line breaks, so one data line holds it.
std::string notice(std::string_view kind, const Json& data) {
  return fmt::format("event: {}\ndata: {}\n\n", kind, json_text(data));
}

std::optional<EventId> resumed_after(const Request& request) {
  const std::string& header = request.context().last_event_id;
  if (header.empty()) return request.find<EventId>("after");
  if (const std::optional<uint64_t> id = parse_unsigned(header); id && *id <= INT64_MAX) return *id;
  throw Error(ErrorCode::kInvalidArgument, fmt::format("Last-Event-ID cannot be {}.", in_quotes(header)),
              "Give the last id that the stream sent.");
}

bool is_same(const Loss& left, const Loss& right) {
  return left.stage == right.stage && left.range == right.range && left.events == right.events &&
         left.buffers == right.buffers;
}

// A stored loss grows as more is merged into it, so what has been told is taken off.
Loss untold_part(Loss loss, const std::vector<Loss>& told) {
  for (const Loss& part : told) {
    if (part.stage != loss.stage || part.range.from < loss.range.from || part.range.to > loss.range.to) continue;
    loss.events -= std::min(loss.events, part.events);
    loss.buffers -= std::min(loss.buffers, part.buffers);
  }
  return loss;
}

// Follows one trace. It reads a batch, lets go of the trace, and only then writes, since a client may be slow.
class EventStream {
 public:
  EventStream(storage::Store& store, const Request& request)
      : store_(store), progress_(request.progress()), search_(request.find<std::string>("search").value_or("")) {
    const storage::TraceReader reader = read_trace(store, request);
    const storage::TraceInfo& trace = reader.info();
    trace_ = trace.id;
    filter_ = requested_events(request, reader);
    // Unlike a list's, the range reaches past the present end.
    filter_.range = {requested_time(request, "from", trace).value_or(TimeRange{}.from),
                     requested_time(request, "to", trace).value_or(TimeRange{}.to)};
    const std::optional<EventId> after = resumed_after(request);
    if (after > trace.last_event_id) {
      throw Error(ErrorCode::kConflict, fmt::format("The trace {} has no event {} to resume after.", trace_, *after),
                  "`live` names a new trace after a restart. Resume with the trace's own id, or begin a new stream.");
    }
    const bool begins_now = !after && !request.has("from") && trace.state == storage::TraceState::kRecording;
    passed_ = begins_now ? trace.last_event_id : after.value_or(0);
    if (begins_now) losses_told_ = trace.losses;
  }

  void operator()(Output& output) {
    send(output, fmt::format("id: {}\n", passed_) + notice("start", {{"trace", trace_}}));
    while (!has_ended_) {
      if (const std::string batch = read_batch(); !batch.empty()) send(output, batch);
      if (Steady::now() - sent_at_ >= kHeartbeatInterval) send(output, fmt::format(": alive\nid: {}\n\n", passed_));
    }
  }

 private:
  void send(Output& output, std::string_view text) {
    output.write(text);
    output.flush();
    sent_at_ = Steady::now();
  }

  std::string read_batch() {
    try {
      progress_.check();
      if (revision_read_) {
        store_.wait_for_commit(trace_, *revision_read_, kCancelCheckInterval);
        const storage::TraceInfo trace = store_.trace(trace_);
        if (trace.revision == *revision_read_ && trace.state == storage::TraceState::kRecording) return {};
      }
      storage::TraceReader reader = store_.read(trace_, progress_);
      std::string text = tell_losses(reader.info());
      return text + tell_events(reader);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
      return end("deleted");
    }
  }

  std::string tell_losses(const storage::TraceInfo& trace) {
    std::string text;
    for (const Loss& stored : trace.losses_in(filter_.range)) {
      if (std::ranges::any_of(losses_told_, [&](const Loss& told) { return is_same(told, stored); })) continue;
      const Loss loss = untold_part(stored, losses_told_);
      // A file does not say when it lost events, so its range is all of time.
      const TimeRange range = loss.range == TimeRange{} ? trace.span() : loss.range;
      text += notice("loss", {{"stage", kStageNames.at(static_cast<size_t>(loss.stage))},
                              {"from", range.from},
                              {"to", range.to},
                              {"events", loss.events},
                              {"buffers", loss.buffers}});
    }
    losses_told_ = trace.losses;
    return text;
  }

  std::string tell_events(storage::TraceReader& reader) {
    const storage::TraceInfo& trace = reader.info();
    storage::EventsById events(reader, filter_, passed_);
    std::string text;
    const storage::StoredEvent* event = nullptr;
    for (size_t count = 0; count < kBatchEvents && text.size() < kBatchBytes; ++count) {
      event = events.next();
      if (event == nullptr) break;
      passed_ = event->id();
      if (!storage::mentions(*event, search_)) continue;
      text += fmt::format("id: {}\ndata: {}\n\n", passed_, json_text(event_json(*event, trace)));
    }
    if (events.expired() > 0 && trace.has_expired(filter_.range)) {
      text.insert(0, notice("expired", {{"events", events.expired()}}));
    }
    revision_read_.reset();
    if (event != nullptr) return text;

    passed_ = trace.last_event_id;
    revision_read_ = trace.revision;
    if (trace.state != storage::TraceState::kRecording) return text + end("complete");
    return trace.last_ts - kLatestArrival >= filter_.range.to ? text + end("range_passed") : text;
  }

  std::string end(std::string_view reason) {
    has_ended_ = true;
    return notice("end", {{"reason", reason}});
  }

  storage::Store& store_;
  Progress& progress_;
  std::string search_;
  std::string trace_;
  storage::EventFilter filter_;
  EventId passed_ = 0;
  std::optional<int64_t> revision_read_;  // once it has been read to its end
  std::vector<Loss> losses_told_;
  Steady::time_point sent_at_;
  bool has_ended_ = false;
};

}  // namespace

void add_event_stream_routes(RouteTable& routes, storage::Store& store) {
  routes.add(
      {.method = "GET",
       .path = "/traces/{id}/events/stream",
       .summary = "Follow a trace's events as they are stored",
       .description = "Server-sent events, each as the list of events shows it. Those named start, loss, expired and "
                      "end tell of the stream itself. In a trace that is recording it begins with the next event, "
                      "unless `from`, `after` or the header Last-Event-ID is given.",
       .lane = Lane::kStream,
       .parameters = event_parameters() +
                     Fields{{"search", schema::text(), "Only events with this text in their name, process or values."},
                            {"after", schema::integer(0, INT64_MAX), "Resume after the event with this id."}},
       .other_types = {std::string(kEventStreamType)},
       .errors = {ErrorCode::kConflict},
       .handler = [&store](const Request& request) {
         return Reply::stream(kEventStreamType, EventStream(store, request));
       }});
}

}  // namespace etwlens::api
