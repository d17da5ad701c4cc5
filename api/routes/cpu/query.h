#pragma once

#include <string>

#include "api/routing/request.h"
#include "api/routing/schema.h"
#include "storage/queries/cpu/view.h"
#include "storage/queries/overview/question.h"

// The parameters that choose a profile, and the fields that tell what it was made of.
namespace etwlens::api {

// The range, process, thread and processor; measure, counter, reason and idle.
Fields cpu_query_parameters();
// The same, with baseline_from and baseline_to.
Fields cpu_comparison_parameters();
storage::CpuQuery requested_cpu_query(const Request& request, storage::TraceReader& reader);
storage::CpuQuery requested_cpu_comparison(const Request& request, storage::TraceReader& reader);
const storage::Question& question_of(const storage::CpuQuery& query);

// As the parameter `group` spells them.
std::vector<std::string> cpu_group_names(storage::CpuGroup first = storage::CpuGroup::kProcess);
std::string_view cpu_group_name(storage::CpuGroup group);
storage::CpuGroup requested_cpu_group(const Request& request);

std::string requested_cpu_function(const Request& request);

Fields cpu_summary_fields();
Json cpu_summary_json(storage::TraceReader& reader, const storage::CpuQuery& query, const storage::CpuSummary& summary);

// `self` and `total`, and with a baseline what they were there and how they changed.
Fields cpu_weight_fields();
void add_cpu_weights(Json& json, const cpu::Weight& self, const cpu::Weight& total, const storage::CpuQuery& query);

}  // namespace etwlens::api
