#pragma once

#include <memory>
#include <unordered_map>

#include "storage/state/modules.h"
#include "storage/state/processes.h"
#include "storage/state/threads.h"
#include "storage/trace/chunk_reader.h"

namespace etwlens::storage {

// A trace's processes, threads and modules at one revision.
class StateTimelines {
 public:
  // What has not changed since `earlier` is shared with it. A recording changes every second.
  StateTimelines(sqlite::Database& database, const ChunkSummaries& chunks, uint32_t pointer_size,
                 const StateTimelines* earlier);

  const ProcessTimeline& processes() const { return *processes_; }
  const ThreadTimeline& threads() const { return *threads_; }
  const ModuleTimeline& modules() const { return *modules_; }

 private:
  using FirstSightings = std::unordered_map<uint64_t, Nanos>;  // by the bits of a Subject

  // Rows are only appended between prunings, so the last row's id tells whether a table has changed.
  struct Marks {
    int64_t prunings = 0;
    int64_t process_row = 0;
    int64_t thread_row = 0;
    int64_t image_row = 0;
    EventId last_chunk = 0;
  };

  void note_sightings(const ChunkSummaries& chunks, const StateTimelines* earlier);
  void learn_drives(sqlite::Database& database, const ChunkSummaries& chunks, const StateTimelines* earlier);

  Marks marks_;
  events::DriveMap drives_;
  std::shared_ptr<const FirstSightings> sightings_;
  std::shared_ptr<const ThreadTimeline> threads_;
  std::shared_ptr<const ProcessTimeline> processes_;
  std::shared_ptr<const ModuleTimeline> modules_;
};

}  // namespace etwlens::storage
