#include "storage/trace/trace_reader.h"

#include <algorithm>

#include <fmt/core.h>

namespace etwlens::storage {

TraceReader::TraceReader(std::shared_ptr<Trace> trace, Progress& progress, const IndexSource& index_source)
    : visit_(std::move(trace), progress),
      database_(visit_.trace().path(), sqlite::Database::Access::kReadOnly),
      index_(index_source(database_)),
      chunks_(database_, index_->clocks),
      stacks_(database_, *index_) {}

std::optional<StoredEvent> TraceReader::find_event(EventId id) {
  const auto after = std::ranges::upper_bound(index_->chunks, id, {}, &ChunkSummary::first_id);
  if (after == index_->chunks.begin()) return std::nullopt;
  const ChunkSummary& chunk = *(after - 1);
  const auto row = static_cast<size_t>(id - chunk.first_id);
  if (row >= chunk.count) return std::nullopt;
  return StoredEvent(*this, chunk, row);
}

StoredEvent TraceReader::event(EventId id) {
  if (std::optional<StoredEvent> found = find_event(id)) return std::move(*found);
  throw Error(ErrorCode::kNotFound, fmt::format("The trace has no event {}.", id),
              "Use the id of an event that the trace lists.");
}

const Process& TraceReader::process(ProcessId id) const {
  if (const Process* const found = index_->processes.find(id)) return *found;
  throw Error(ErrorCode::kNotFound, fmt::format("The trace has no process_id {}.", static_cast<int64_t>(id)),
              "Take the process_id from the trace's /processes, or pass a Windows process id as pid.");
}

}  // namespace etwlens::storage
