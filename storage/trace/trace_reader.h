#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "storage/trace/chunk_reader.h"
#include "storage/trace/stack_joiner.h"
#include "storage/trace/stored_event.h"
#include "storage/trace/trace.h"
#include "storage/trace/trace_index.h"

namespace etwlens::storage {

class HeapCatalog;
class SymbolLibrary;
class Symbolizer;

// One request's way into a trace, for one thread. It sees one revision throughout, so do not keep it for long: a
// recording that it holds up cancels its Progress, as deleting the trace does.
class TraceReader {
 public:
  using IndexSource = std::function<std::shared_ptr<const TraceIndex>(sqlite::Database&)>;

  TraceReader(std::shared_ptr<Trace> trace, Progress& progress, SymbolLibrary& library, HeapCatalog& heaps,
              const IndexSource& index_source);
  ~TraceReader();

  const TraceInfo& info() const { return info_; }
  const TraceIndex& index() const { return *index_; }
  // For an answer that points into the index, and outlives the reader.
  std::shared_ptr<const TraceIndex> shared_index() const { return index_; }
  Progress& progress() const { return visit_.progress(); }

  // For many events, use an EventScan.
  std::optional<StoredEvent> find_event(EventId id);
  // Both throw kNotFound.
  StoredEvent event(EventId id);
  const Process& process(ProcessId id) const;

  const std::string& path() const { return visit_.trace().path(); }
  sqlite::Database& database() { return database_; }
  ChunkReader& chunks() { return chunks_; }
  StackJoiner& stacks() { return stacks_; }
  // Names, lines and images for the trace's modules.
  Symbolizer& symbols() { return *symbols_; }
  // The store's, which knows the snapshots of all traces.
  HeapCatalog& heaps() const { return heaps_; }

 private:
  Trace::Visit visit_;  // first, so that the file is closed before a delete may remove it
  TraceInfo info_;
  sqlite::Database database_;
  std::shared_ptr<const TraceIndex> index_;
  ChunkReader chunks_;
  StackJoiner stacks_;
  std::unique_ptr<Symbolizer> symbols_;
  HeapCatalog& heaps_;
};

}  // namespace etwlens::storage
