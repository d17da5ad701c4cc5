#include "storage/trace/trace_reader.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "storage/sqlite/failures.h"
#include "storage/symbols/library.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::storage {
namespace {

sqlite::Database open_to_read(const std::string& path) {
  sqlite::require_content(path);
  return {path, sqlite::Database::Access::kReadOnly};
}

}  // namespace

TraceReader::TraceReader(std::shared_ptr<Trace> trace, Progress& progress, SymbolLibrary& library, HeapCatalog& heaps,
                         const IndexSource& index_source)
    : visit_(std::move(trace), progress),
      info_(visit_.trace().info()),
      database_(open_to_read(visit_.trace().path())),
      index_(index_source(database_)),
      chunks_(database_),
      stacks_(database_, *index_),
      symbols_(std::make_unique<Symbolizer>(library.for_trace(path()), progress, &index_->modules)),
      heaps_(heaps) {
  if (info_.revision == index_->info.revision) return;
  // A commit came in between. The file does not hold these three.
  const TraceInfo published = std::exchange(info_, index_->info);
  info_.id = published.id;
  info_.state = published.state;
  info_.bytes = published.bytes;
}

TraceReader::~TraceReader() = default;

std::optional<StoredEvent> TraceReader::find_event(EventId id) {
  const auto after =
      std::ranges::upper_bound(index_->chunks, id, {}, [](const auto& chunk) { return chunk->first_id; });
  if (after == index_->chunks.begin()) return std::nullopt;
  const ChunkSummary& chunk = **(after - 1);
  const auto row = static_cast<size_t>(id - chunk.first_id);
  if (row >= chunk.count) return std::nullopt;
  return StoredEvent(*this, chunk, row);
}

StoredEvent TraceReader::event(EventId id) {
  if (std::optional<StoredEvent> found = find_event(id)) return std::move(*found);
  if (id >= 1 && id <= info_.last_event_id) {
    throw Error(ErrorCode::kNotFound, fmt::format("Event {} has expired.", id),
                "To keep events for longer, raise the session's max_bytes or max_age.");
  }
  throw Error(ErrorCode::kNotFound, fmt::format("The trace has no event {}.", id),
              "Use the id of an event that the trace lists.");
}

const Process& TraceReader::process(ProcessId id) const {
  if (const Process* const found = index_->processes.find(id)) return *found;
  throw Error(ErrorCode::kNotFound, fmt::format("The trace has no process_id {}.", static_cast<int64_t>(id)),
              "Take the process_id from the trace's /processes, or pass a Windows process id as pid.");
}

}  // namespace etwlens::storage
