#include "storage/queries/overview/question.h"

#include "storage/queries/evidence.h"

namespace etwlens::storage {

bool can_answer(const TraceIndex& index, const Question& question) {
  // One without evidence among the events is answered by a kind of trace.
  if (question.is_evidence == nullptr) return index.info.kind == question.source;
  return holds_events(index, question.is_evidence);
}

}  // namespace etwlens::storage
