#include "api/routes/jobs.h"

#include <nlohmann/json.hpp>

#include "api/jobs/job_json.h"
#include "api/log.h"
#include "api/routing/paging.h"

namespace etwlens::api {
namespace {

Reply result_of(const Job& job) {
  if (!job.outcome) {
    throw Error(ErrorCode::kConflict, "The job has not ended yet.",
                "Ask again when GET " + job_path(job) + " shows a result_url.");
  }
  Reply reply;
  reply.status = job.outcome->status;
  reply.headers = job.outcome->headers;
  reply.body = job.outcome->body;
  return reply;
}

}  // namespace

void add_job_routes(RouteTable& routes, Jobs& jobs) {
  const auto job_of = [&jobs](const Request& request) {
    return jobs.get(request.path("id"), request.context().caller);
  };
  routes.add({.method = "GET",
              .path = "/jobs",
              .summary = "List jobs, newest first",
              .description = "A call with the header `Prefer: respond-async` becomes a job.",
              .lane = Lane::kInstant,
              .reply = schema::page(job_schema()),
              .handler = [&jobs](const Request& request) {
                return page_of(request, jobs.list(request.context().caller), job_summary);
              }});
  routes.add({.method = "GET",
              .path = "/jobs/{id}",
              .summary = "Get a job's progress, and its result or problem",
              .lane = Lane::kInstant,
              .reply = job_schema(),
              .handler = [job_of](const Request& request) { return job_with_result(job_of(request)); }});
  routes.add({.method = "GET",
              .path = "/jobs/{id}/result",
              .summary = "Get the reply of a job that has ended",
              .description = "Status, content type and body are those that the call would have had.",
              .lane = Lane::kInstant,
              .other_types = {"*/*"},
              .errors = {ErrorCode::kConflict},
              .handler = [job_of](const Request& request) { return result_of(job_of(request)); }});
  routes.add({.method = "DELETE",
              .path = "/jobs/{id}",
              .summary = "Cancel a job, or forget one that has ended",
              .description = "The job's state changes once its work has stopped. A read-only token reaches only the "
                             "jobs that were started with it.",
              .scope = Scope::kRead,
              .lane = Lane::kInstant,
              .reply = job_schema(),
              .handler = [&jobs](const Request& request) {
                const Job job = jobs.cancel(request.path("id"), request.context().caller);
                if (job.owner == Scope::kControl) log::audit("deleted the job for " + job.request);
                return job_summary(job);
              }});
}

}  // namespace etwlens::api
