#pragma once

#include <string>

#include "api/routing/reply.h"
#include "storage/queries/ipt/calls.h"

// The views of a path that are streamed whole, for the route and the command line.
namespace etwlens::api {

struct IptStream {
  const storage::IptInput& input;
  const storage::IptViewOptions& options;
  Progress& progress;
  Output& output;
};

// Text for a terminal.
ipt::FlowSummary write_ipt_addresses(const IptStream& stream);
ipt::FlowSummary write_ipt_instructions(const IptStream& stream);
ipt::FlowSummary write_ipt_calls(const IptStream& stream);
void write_ipt_packets(const IptStream& stream);
// Chrome trace JSON. In a trace without fine times, an instruction takes a nanosecond.
ipt::FlowSummary write_ipt_chrome_trace(const IptStream& stream);

// The first gaps and the warnings, a line each.
std::string ipt_doubts_text(const storage::IptInput& input, const ipt::FlowSummary& flow, Progress& progress);

}  // namespace etwlens::api
