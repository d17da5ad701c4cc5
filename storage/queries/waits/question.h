#pragma once

#include "decoder/waits/chains.h"
#include "storage/queries/overview/question.h"

namespace etwlens::dump {
class Kernel;
struct Tasks;
}  // namespace etwlens::dump

namespace etwlens::storage {

// The few chains and cycles of processes that stand out, the gravest first.
std::vector<Finding> wait_findings(const waits::Scene& scene, const std::vector<waits::Chain>& chains);
// Those of the trace's dump, for its own report.
std::vector<Finding> dumped_wait_findings(const TraceReader& reader, const dump::Kernel& kernel,
                                          const dump::Tasks& tasks);

extern const Question kWaitChainQuestion;

}  // namespace etwlens::storage
