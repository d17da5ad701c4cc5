#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decoder/base/error.h"
#include "decoder/wprp/profile.h"
#include "service/capture/plan/plan.h"

namespace etwlens::capture {

// A plan while the profile, the sources and the request's settings are added to it, in that order.
struct Draft {
  struct ProcessorTrace : wprp::ProcessorTrace {
    std::optional<uint64_t> option;
    std::vector<uint32_t> pids;
  };

  void add_stack(HookId hook);
  // One provider asked for twice gives all that either asked for. 0 stands for every level or keyword.
  void add_provider(ProviderPlan provider);
  void ignore(std::string sentence);

  Plan plan;
  std::optional<ProcessorTrace> processor_trace;
  std::vector<wprp::Buffers> buffers;  // they add up, since one session stands for all of a profile's collectors
  std::optional<wprp::Buffers> heap_buffers;
};

// Fills in the defaults, and all that follows from what is on.
Plan finish(Draft draft, const api::CaptureRequest::Buffers& asked, const PlanContext& context);

// "There is no `what` ...", with the nearest of `known` before the advice.
Error unknown_name(std::string_view what, std::string_view name, const std::vector<std::string>& known,
                   std::string_view advice);

}  // namespace etwlens::capture
