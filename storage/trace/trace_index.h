#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "decoder/events/schema_catalog.h"
#include "storage/chunks/chunk.h"
#include "storage/state/modules.h"
#include "storage/state/processes.h"
#include "storage/state/threads.h"
#include "storage/trace/trace_info.h"

namespace etwlens::storage {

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

// All of a trace that is held in memory: small, unchanging, and shared by its readers.
struct TraceIndex {
  TraceIndex(sqlite::Database& database, const TraceInfo& info,
             std::span<const std::shared_ptr<const events::Manifest>> manifests);
  TraceIndex(const TraceIndex&) = delete;
  TraceIndex& operator=(const TraceIndex&) = delete;

  // The pid that an event with this subject is about, or kNoId.
  uint32_t pid_of(Subject subject, Nanos ts) const;
  const Process* process_of(const Thread& thread) const { return processes.at(thread.pid, thread.first_seen); }

  std::vector<Clock> clocks;
  std::vector<TypeInfo> types;
  std::vector<ChunkSummary> chunks;                 // by id
  std::vector<const ChunkSummary*> earliest_first;  // by first_ts
  std::vector<const ChunkSummary*> latest_first;    // by last_ts, falling
  std::vector<StackLinkSpan> stack_links;           // by first_ts
  ProcessTimeline processes;
  ThreadTimeline threads;
  ModuleTimeline modules;
  events::SchemaCatalog schemas;
};

}  // namespace etwlens::storage
