#pragma once

#include <optional>

#include "decoder/ipt/paths/call_rows.h"
#include "storage/queries/ipt/input.h"

namespace etwlens::storage {

// What a view shows of a path.
struct IptViewOptions {
  int64_t start = 0;  // the first instruction; if negative, it counts from the end
  std::optional<uint64_t> count;
  ipt::Folding folding;              // its node is one of the tree of those instructions
  bool counts_instructions = false;  // on a time axis, even if the trace has times
  ipt::ClockRates clock;
};

struct IptCalls {
  ipt::FlowSummary flow;
  ipt::CallTree tree;

  // Whether the timing packets give most calls a length. Those that come with each PSB alone do not.
  bool has_fine_times() const;
  // Nothing in a trace without times.
  std::optional<Nanos> before_end(const ipt::CallNode& node) const;
  std::optional<Nanos> duration(const ipt::CallNode& node) const;
};

// `input` must outlive the result.
ipt::CodeOwners ipt_code_owners(const IptInput& input);
// The same for one build of a module wherever it is loaded, and never 0.
uint64_t ipt_build_of(const ipt::Module& module);

IptCalls ipt_calls(const IptInput& input, const IptViewOptions& options, Progress& progress);
// The instructions that the options choose: with a node, those of that call.
ipt::Window ipt_window(const IptInput& input, const IptViewOptions& options, Progress& progress);

// "missing_module", "overflow" and so on, for a node that is a gap. Nothing past the gaps that are listed.
std::optional<std::string_view> ipt_gap_reason(const IptInput& input, const IptCalls& calls, const ipt::CallNode& node);

}  // namespace etwlens::storage
