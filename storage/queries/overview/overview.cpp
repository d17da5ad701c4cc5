#include "storage/queries/overview/overview.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/waits/dumped.h"
#include "storage/queries/dump/stored_dump.h"
#include "storage/queries/heap/question.h"
#include "storage/queries/waits/question.h"

namespace etwlens::storage {
namespace {

std::vector<Finding> loss_findings(const TraceInfo& trace, TimeRange range) {
  const LossTotal lost = trace.loss_in(range);
  std::vector<Finding> findings;
  if (lost.events() > 0 || lost.buffers > 0) {
    findings.push_back({Severity::kWarning, "loss",
                        fmt::format("The recording lost events ({} events and {} whole buffers), so counts may be low.",
                                    lost.events(), lost.buffers)});
  }
  if (lost.outages > 0) {
    findings.push_back(
        {Severity::kWarning, "outage",
         fmt::format("Recording was interrupted {} {}.", lost.outages, lost.outages == 1 ? "time" : "times")});
  }
  return findings;
}

// A kernel dump tells of waits without any events. The dump's own question reports them.
bool is_answered_by_dump(const Question& question, const TraceReader& reader) {
  return &question == &kWaitChainQuestion && is_dump(reader.info()) && waits::holds_waits(*open_dump(reader));
}

std::vector<Finding> findings_of(const Question& question, Store& store, TraceReader& reader, TimeRange range) {
  // Snapshots are found through the store, as their ids are unique across traces.
  if (&question == &kLeakQuestion) return leak_findings(store, reader, range);
  return question.find != nullptr ? question.find(reader, range) : std::vector<Finding>();
}

}  // namespace

Overview overview_of(Store& store, TraceReader& reader, TimeRange range, bool find) {
  Overview overview;
  const auto add = [&overview](const Question* question, std::vector<Finding> findings) {
    for (Finding& finding : findings) overview.findings.push_back({question, std::move(finding)});
  };
  for (const Question* const question : questions()) {
    Overview::Answer& answer = overview.answers.emplace_back();
    answer = {question, can_answer(reader.index(), *question)};
    try {
      if (find && answer.is_possible) add(question, findings_of(*question, store, reader, range));
      answer.is_possible = answer.is_possible || is_answered_by_dump(*question, reader);
    } catch (const Error& error) {
      reader.progress().check();
      answer.problem = fmt::format("{} {}", error.detail(), error.remedy());
    }
  }
  if (find) add(nullptr, loss_findings(reader.info(), range));
  std::ranges::stable_sort(overview.findings, {}, [](const Overview::Item& item) { return item.finding.severity; });
  return overview;
}

}  // namespace etwlens::storage
