#include <array>

#include <nlohmann/json.hpp>

#include "api/heap_control.h"
#include "api/routes/heap/replay.h"
#include "api/routes/heap/values.h"
#include "api/routes/probes.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"

namespace etwlens::api {
namespace {

constexpr std::array kStateNames = {"running", "done", "cancelled", "failed"};

Schema kind_schema() {
  return schema::choice({"snapshots", "events"});
}

Field pid_parameter() {
  return {"pid", schema::integer(0, UINT32_MAX), "A running process."};
}

Fields subject_parameters() {
  return {pid_parameter(),
          {"image", schema::text(), "Or a program's file name, such as app.exe. It counts from the next start."},
          with_default({"kind", kind_schema(), "By image, events logs each allocation for the source heap_events."},
                       "snapshots")};
}

HeapTrackingKind requested_kind(const Request& request) {
  return request.get<std::string>("kind") == "events" ? HeapTrackingKind::kEvents : HeapTrackingKind::kSnapshots;
}

// Nothing if an image is named.
std::optional<uint32_t> requested_pid(const Request& request) {
  if (request.has("pid") == request.has("image")) {
    throw Error(ErrorCode::kInvalidArgument, "Exactly one of pid and image is needed.",
                "Give pid=1234 for a running process, or image=app.exe for a program's next starts.");
  }
  if (request.has("pid") && requested_kind(request) == HeapTrackingKind::kEvents) {
    throw Error(ErrorCode::kInvalidArgument, "The heap events of a running process need no tracking.",
                "Start a session with the source heap_events and heap.pids.");
  }
  return request.find<uint32_t>("pid");
}

Fields tracked_fields() {
  return {{"pid", nullable_integer(), "The process, unless it is tracked by name."},
          {"image", schema::text(), "The program's file name."},
          {"kind", kind_schema(), "What the tracking is for."},
          {"persist", schema::boolean(), "Whether it stays on when the service stops."}};
}

Json tracked_json(const TrackedHeap& tracked) {
  return {{"pid", integer_or_null(tracked.pid)},
          {"image", tracked.image},
          {"kind", tracked.kind == HeapTrackingKind::kEvents ? "events" : "snapshots"},
          {"persist", tracked.persist || !tracked.is_ours}};
}

Json track(HeapControl& heaps, const Request& request) {
  const std::optional<uint32_t> pid = requested_pid(request);
  const bool persist = request.get<bool>("persist");
  if (pid && persist) {
    throw Error(ErrorCode::kInvalidArgument, "Tracking by pid cannot persist.", "Give the program's name as image.");
  }
  const TrackedHeap tracked =
      pid ? heaps.track_process(*pid, request.progress())
          : heaps.track_image(request.get<std::string>("image"), requested_kind(request), persist);
  Json reply = tracked_json(tracked);
  reply["was_on"] = tracked.was_on;
  return reply;
}

Reply untrack(HeapControl& heaps, const Request& request) {
  if (const std::optional<uint32_t> pid = requested_pid(request)) {
    heaps.untrack_process(*pid, request.progress());
  } else {
    heaps.untrack_image(request.get<std::string>("image"), requested_kind(request));
  }
  return {};
}

Schema taken_schema() {
  const Field via = {"via", schema::choice({"provider", "query", "replay"}),
                     "Whether the process logged it, etwlens asked for it, or it was worked out from events."};
  return schema::object(snapshot_schema().fields + Fields{via});
}

Json taken_json(const storage::SnapshotInfo& info, std::string_view via) {
  Json reply = snapshot_json(info);
  reply["via"] = via;
  return reply;
}

Json take_snapshot(storage::Store& store, HeapControl& heaps, const Request& request) {
  if (asks_for_replay(store, request)) return taken_json(replay_snapshot(store, request), "replay");
  const TakenSnapshot taken = heaps.take_snapshot(request.path("id"), request.get<uint32_t>("pid"), request.progress());
  return taken_json(taken.info, taken.by_query ? "query" : "provider");
}

Schema schedule_schema() {
  return schema::named(
      "HeapSchedule", schema::object({{"id", schema::text(), "Its id."},
                                      {"trace", schema::text(), "Where its snapshots go."},
                                      {"pid", schema::integer(), "Its process."},
                                      {"interval_ns", schema::integer(), "From one snapshot's start to the next."},
                                      {"count", schema::integer(), "How many snapshots were asked for."},
                                      {"state", schema::choice({kStateNames.begin(), kStateNames.end()}), "Its state."},
                                      {"snapshots", schema::array(schema::text()), "The ids of those taken so far."},
                                      {"reason", nullable_text(), "Why it failed, as when the process exited."},
                                      {"remedy", nullable_text(), "What to do about that."}}));
}

Json schedule_json(const SnapshotSchedule& schedule) {
  return {{"id", schedule.id},
          {"trace", schedule.trace},
          {"pid", schedule.pid},
          {"interval_ns", schedule.interval},
          {"count", schedule.count},
          {"state", kStateNames.at(static_cast<size_t>(schedule.state))},
          {"snapshots", schedule.snapshots},
          {"reason", schedule.failure ? Json(schedule.failure->detail()) : Json()},
          {"remedy", schedule.failure ? Json(schedule.failure->remedy()) : Json()}};
}

Json add_schedule(HeapControl& heaps, const Request& request) {
  return schedule_json(heaps.schedule(request.path("id"), request.get<uint32_t>("pid"),
                                      requested_snapshot_interval(request), request.get<uint32_t>("count"),
                                      request.progress()));
}

void add_tracking_routes(RouteTable& routes, HeapControl& heaps) {
  const Field persist = {"persist", schema::boolean(), "By image: keep it on when the service stops, as for a reboot."};
  routes.add({.method = "POST",
              .path = "/heap/tracking",
              .summary = "Make a process or a program record the stack of each heap block",
              .description = "Unless it persists, it is turned off when the service stops, and after a crash.",
              .parameters = subject_parameters() + Fields{with_default(persist, "false")},
              .body = Body::json(),
              .status = 201,
              .reply = schema::object(tracked_fields() + Fields{{"was_on", schema::boolean(), "It was on already."}}),
              .errors = process_errors(),
              .handler = [&heaps](const Request& request) { return track(heaps, request); }});
  routes.add({.method = "GET",
              .path = "/heap/tracking",
              .summary = "List the heap tracking that etwlens has turned on",
              .reply = schema::page(schema::object(tracked_fields())),
              .errors = {ErrorCode::kConflict, ErrorCode::kUnsupported},
              .handler = [&heaps](const Request& request) { return page_of(request, heaps.tracked(), tracked_json); }});
  routes.add({.method = "DELETE",
              .path = "/heap/tracking",
              .summary = "Turn heap tracking off",
              .parameters = subject_parameters(),
              .status = 204,
              .errors = process_errors(),
              .handler = [&heaps](const Request& request) { return untrack(heaps, request); }});
}

void add_schedule_routes(RouteTable& routes, HeapControl& heaps) {
  routes.add({.method = "POST",
              .path = "/traces/{id}/heap/schedules",
              .summary = "Take heap snapshots at intervals, the first one now",
              .parameters = {required(pid_parameter()), required({"interval", schema::text(), "Such as 30s or 1h."}),
                             required({"count", schema::integer(1, kMaxScheduledSnapshots), "How many to take."})},
              .body = Body::json(),
              .status = 201,
              .reply = schedule_schema(),
              .errors = process_errors(),
              .handler = [&heaps](const Request& request) { return add_schedule(heaps, request); }});
  routes.add(
      {.method = "GET",
       .path = "/heap/schedules",
       .summary = "List the schedules of heap snapshots, oldest first",
       .reply = schema::page(schedule_schema()),
       .errors = {ErrorCode::kUnsupported},
       .handler = [&heaps](const Request& request) { return page_of(request, heaps.schedules(), schedule_json); }});
  routes.add(
      {.method = "GET",
       .path = "/heap/schedules/{id}",
       .summary = "Describe a schedule of heap snapshots",
       .reply = schedule_schema(),
       .errors = {ErrorCode::kUnsupported},
       .handler = [&heaps](const Request& request) { return schedule_json(heaps.find_schedule(request.path("id"))); }});
  routes.add({.method = "DELETE",
              .path = "/heap/schedules/{id}",
              .summary = "Cancel a schedule, and keep its snapshots",
              .reply = schedule_schema(),
              .errors = {ErrorCode::kUnsupported},
              .handler = [&heaps](const Request& request) {
                return schedule_json(heaps.cancel_schedule(request.path("id")));
              }});
}

}  // namespace

void add_heap_control_routes(RouteTable& routes, storage::Store& store, HeapControl& heaps) {
  add_tracking_routes(routes, heaps);
  routes.add({.method = "POST",
              .path = "/traces/{id}/heap/snapshots",
              .summary = "Take a heap snapshot of a running process, or replay one from allocation events",
              .description = "With a pid alone, a recording trace takes one now: the process must be tracked, and it "
                             "answers once the snapshot is stored. A replayed one is not stored, but its id lasts.",
              .lane = Lane::kLong,
              .parameters = replay_parameters(),
              .body = Body::json(),
              .status = 201,
              .reply = taken_schema(),
              .errors = process_errors(),
              .handler = [&store, &heaps](const Request& request) { return take_snapshot(store, heaps, request); }});
  add_schedule_routes(routes, heaps);
}

}  // namespace etwlens::api
