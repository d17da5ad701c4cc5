#pragma once

#include <memory>
#include <string>
#include <vector>

#include "decoder/events/schema_catalog.h"
#include "storage/state/timelines.h"
#include "storage/trace/chunk_reader.h"
#include "storage/trace/trace_file.h"

namespace etwlens::storage {

using Manifests = std::vector<std::shared_ptr<const events::Manifest>>;

struct TypeInfo {
  EventType type;
  std::string provider;       // its GUID, as text
  std::string provider_name;  // empty if unknown
  std::string name;
};

// The events that one row of stack_links is about lie from first_ts to last_ts.
struct StackLinkSpan {
  EventId chunk = 0;
  Nanos first_ts = 0;
  Nanos last_ts = 0;
  Nanos reach = 0;  // the highest last_ts of this span and those before it
};

// All of one revision of a trace that is held in memory: small, unchanging, and shared by its readers.
struct TraceIndex {
  // `earlier`, if given, is of an earlier revision, and lends what has not changed since.
  TraceIndex(sqlite::Database& database, Manifests uploaded, const TraceIndex* earlier);
  TraceIndex(const TraceIndex&) = delete;
  TraceIndex& operator=(const TraceIndex&) = delete;

  const Process* process_of(const Thread& thread) const { return processes.at(thread.pid, thread.first_seen); }
  // Changes when a chunk of that stream is added or expires.
  std::string stream_revision(Stream stream) const;

  TraceInfo info;
  Manifests manifests;
  std::vector<StoredType> stored_types;
  ChunkSummaries chunks;  // by id
  StateTimelines state;
  const ProcessTimeline& processes = state.processes();
  const ThreadTimeline& threads = state.threads();
  const ModuleTimeline& modules = state.modules();
  std::vector<const ChunkSummary*> earliest_first;  // by first_ts
  std::vector<const ChunkSummary*> latest_first;    // by last_ts, falling
  std::vector<StackLinkSpan> stack_links;           // by first_ts
  std::shared_ptr<const events::SchemaCatalog> schemas;
  std::vector<TypeInfo> types;
};

}  // namespace etwlens::storage
