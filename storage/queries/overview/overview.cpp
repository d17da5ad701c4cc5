#include "storage/queries/overview/overview.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/parallel.h"
#include "storage/queries/dump/stored_dump.h"
#include "storage/store.h"

namespace etwlens::storage {
namespace {

// Each has a reader's memory, and a server has other work.
constexpr size_t kMaxOverviewWorkers = 4;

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

// A failure becomes the answer's problem, unless the whole request was stopped.
template <typename Work>
void attempt_answer(Overview::Answer& answer, const Progress& progress, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    progress.check();
    answer.problem = fmt::format("{} {}", error.detail(), error.remedy());
  }
}

// Each question reads the trace by itself, so they share out well among processors.
void add_findings(Overview& overview, Store& store, TraceReader& reader, TimeRange range) {
  std::vector<std::vector<Finding>> found(overview.answers.size());
  const auto find = [&](size_t index, size_t worker) {
    Overview::Answer& answer = overview.answers[index];
    if (!answer.is_possible || answer.question->find == nullptr) return;
    attempt_answer(answer, reader.progress(), [&] {
      if (worker == 0) {
        found[index] = answer.question->find(reader, range);
        return;
      }
      TraceReader own_reader = store.read(reader.info().id, reader.progress());
      found[index] = answer.question->find(own_reader, range);
    });
  };
  parallel_for(found.size(), find, kMaxOverviewWorkers);
  for (size_t index = 0; index < found.size(); ++index) {
    for (Finding& finding : found[index]) {
      overview.findings.push_back({overview.answers[index].question, std::move(finding)});
    }
  }
  for (Finding& loss : loss_findings(reader.info(), range)) overview.findings.push_back({nullptr, std::move(loss)});
}

}  // namespace

Overview overview_of(Store& store, TraceReader& reader, TimeRange range, bool find) {
  Overview overview;
  for (const Question* const question : questions()) {
    overview.answers.push_back({question, can_answer(reader.index(), *question)});
  }
  if (find) add_findings(overview, store, reader, range);
  for (Overview::Answer& answer : overview.answers) {
    if (answer.is_possible || answer.question->is_in_dump == nullptr || !is_dump(reader.info())) continue;
    attempt_answer(answer, reader.progress(),
                   [&] { answer.is_possible = answer.question->is_in_dump(*open_dump(reader)); });
  }
  std::ranges::stable_sort(overview.findings, {}, [](const Overview::Item& item) { return item.finding.severity; });
  return overview;
}

}  // namespace etwlens::storage
