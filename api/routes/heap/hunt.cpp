#include <mutex>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/heap_hunt.h"
#include "api/routes/heap/leaks.h"
#include "api/routes/heap/report.h"
#include "api/routes/heap/values.h"
#include "api/routes/probes.h"
#include "api/routes/values.h"
#include "storage/queries/heap/naming.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

// A hunt holds a worker throughout, and must leave some for imports and queries.
constexpr size_t kMaxHunts = 2;
constexpr size_t kRowsInReply = 100;

struct RunningHunts {
  std::mutex mutex;
  std::set<uint32_t> pids;
};

// One hunt to a process, or the first to end would turn tracking off under the other.
class Place {
 public:
  Place(RunningHunts& hunts, uint32_t pid) : hunts_(hunts), pid_(pid) {
    const std::lock_guard lock(hunts_.mutex);
    constexpr auto kRemedy = "Wait for it, or cancel it. GET /api/v1/jobs lists those that run as jobs.";
    if (hunts_.pids.contains(pid)) {
      throw Error(ErrorCode::kConflict, fmt::format("A hunt in pid {} is running already.", pid), kRemedy);
    }
    if (hunts_.pids.size() >= kMaxHunts) {
      throw Error(ErrorCode::kBusy, fmt::format("At most {} hunts run at once.", kMaxHunts),
                  "Wait for one, or use a schedule of snapshots and GET /api/v1/heap/leaks.");
    }
    hunts_.pids.insert(pid);
  }
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() {
    const std::lock_guard lock(hunts_.mutex);
    hunts_.pids.erase(pid_);
  }

 private:
  RunningHunts& hunts_;
  uint32_t pid_;
};

HuntPlan requested_plan(const Request& request) {
  return {request.get<std::string>("trace"), request.get<uint32_t>("pid"), requested_snapshot_interval(request),
          request.get<uint32_t>("count")};
}

Json verdicts_on(const HuntOutcome& outcome, std::span<const std::string> suppressions, storage::Store& store,
                 Progress& progress) {
  storage::HeapCatalog& heaps = store.heaps();
  std::vector<storage::SnapshotInfo> series;
  std::vector<std::string> warnings;
  if (outcome.ended_early) warnings.push_back("The hunt ended early. " + outcome.ended_early->detail());
  if (outcome.still_tracked) warnings.push_back("Tracking may still be on. " + outcome.still_tracked->detail());
  for (const std::string& id : outcome.snapshots) {
    storage::SnapshotInfo info = heaps.find(id, progress);
    if (info.is_complete()) {
      series.push_back(std::move(info));
    } else {
      warnings.push_back(fmt::format("Snapshot {} was left out. {}", id, info.problem));
    }
  }
  const storage::HeapLeaks leaks = storage::find_leaks(heaps, series, storage::Incomplete::kRefuse, progress);
  heap::Report report = leaks.report();
  report.warnings.insert(report.warnings.begin(), warnings.begin(), warnings.end());
  storage::name_heap_frames(report, store.symbols(), progress);
  heap::suppress(report, suppressions, progress);
  std::string ids;
  for (const storage::SnapshotInfo& info : series) ids.append(ids.empty() ? "" : ",").append(info.id);
  Json reply = {{"leaks_route", "/heap/leaks?snapshots=" + ids}};
  reply.update(leaks_json(leaks, std::move(report), kRowsInReply));
  return reply;
}

Json hunt(storage::Store& store, HeapControl& heaps, RunningHunts& hunts, const Request& request) {
  const HuntPlan plan = requested_plan(request);
  const auto suppressions = request.get<std::vector<std::string>>("suppress");
  heap::check_suppressions(suppressions);
  const Place place(hunts, plan.pid);
  const HuntOutcome outcome = take_hunt_snapshots(heaps, plan, request.progress());
  Json reply = {{"ended_early", outcome.ended_early ? Json(outcome.ended_early->detail()) : Json()}};
  reply.update(verdicts_on(outcome, suppressions, store, request.progress()));
  return reply;
}

}  // namespace

void add_heap_hunt_routes(RouteTable& routes, storage::Store& store, HeapControl& heaps) {
  const auto hunts = std::make_shared<RunningHunts>();
  const Fields own = {
      {"ended_early", nullable_text(), "Why there are fewer snapshots, as when it exited."},
      {"leaks_route", schema::text(), "The route that lists all its stacks; `items` has the first 100."}};
  routes.add(
      {.method = "POST",
       .path = "/heap/hunts",
       .summary = "Track a running process, take heap snapshots at intervals, and give the verdicts",
       .description = "Tracking is turned off however the hunt ends, unless it was on before. The snapshots stay.",
       .lane = Lane::kLong,
       .parameters = {required({"pid", schema::integer(0, UINT32_MAX), "A running process."}),
                      with_default({"interval", schema::text(), "From one snapshot to the next."}, "1m"),
                      with_default({"count", schema::integer(2, storage::kMaxSeriesLength), "How many to take."}, "6"),
                      with_default({"trace", schema::text(), "The recording trace that keeps them."}, "live"),
                      suppress_parameter()},
       .body = Body::json(),
       .reply = schema::object(own + leaks_fields()),
       .errors = process_errors(),
       .handler = [&store, &heaps, hunts](const Request& request) { return hunt(store, heaps, *hunts, request); }});
}

}  // namespace etwlens::api
