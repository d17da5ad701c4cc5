#include "api/jobs/job_json.h"

#include <array>

#include <nlohmann/json.hpp>

#include "api/routing/problem.h"
#include "api/routing/route.h"

namespace etwlens::api {
namespace {

constexpr std::array kStateNames = {"queued", "running", "succeeded", "failed", "cancelled"};
constexpr size_t kMaxInlineResultBytes = 4 << 20;

}  // namespace

Schema job_schema() {
  using namespace schema;
  return named(
      "Job",
      object({{"id", text(), "Names the job."},
              {"request", text(), "The call's method and path."},
              {"state", choice({kStateNames.begin(), kStateNames.end()}), "The last three are final."},
              {"progress", number(0, 1), "The share that is done, where the work can tell."},
              {"created", schema::time(), "When the call was accepted."},
              {"problem", nullable(problem_schema()), "Why it failed or was cancelled."},
              {"result_url", nullable(text()), "Once it has ended: gives the reply that the call would have had."},
              occasional({"result", any(), "That reply, if it is a success, JSON and under 4 MB; else null."})}));
}

Json job_summary(const Job& job) {
  const bool failed = job.outcome && job.state != Job::State::kSucceeded;
  return {{"id", job.id},
          {"request", job.request},
          {"state", kStateNames.at(static_cast<size_t>(job.state))},
          {"progress", job.progress},
          {"created", job.created.to_string()},
          {"problem", failed ? Json::parse(job.outcome->body) : Json()},
          {"result_url", job.outcome ? Json(job_path(job) + "/result") : Json()}};
}

Json job_with_result(const Job& job) {
  const bool fits = job.state == Job::State::kSucceeded && job.outcome->headers.get("Content-Type") == kJsonType &&
                    job.outcome->body.size() <= kMaxInlineResultBytes;
  Json described = job_summary(job);
  described["result"] = fits ? Json::parse(job.outcome->body) : Json();
  return described;
}

std::string job_path(const Job& job) {
  return std::string(kApiPrefix) + "/jobs/" + job.id;
}

}  // namespace etwlens::api
