#pragma once

#include "api/json.h"
#include "api/routing/schema.h"
#include "decoder/ipt/flow/flow.h"
#include "storage/queries/ipt/input.h"

// The summary of a decode, which the route and the command line share.
namespace etwlens::api {

Fields ipt_summary_fields();
Json ipt_summary(const storage::IptInput& input, const ipt::FlowSummary& flow, Progress& progress);

}  // namespace etwlens::api
