#pragma once

#include "api/jobs/jobs.h"
#include "api/json.h"
#include "api/routing/schema.h"

namespace etwlens::api {

constexpr int kAccepted = 202;

Schema job_schema();
// Without the result, which may be large.
Json job_summary(const Job& job);
Json job_with_result(const Job& job);
// "/api/v1/jobs/ID"
std::string job_path(const Job& job);

}  // namespace etwlens::api
