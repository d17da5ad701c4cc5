#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "decoder/base/progress.h"
#include "storage/artifacts/artifact_store.h"
#include "storage/catalog.h"
#include "storage/os/folder.h"
#include "storage/trace/index_cache.h"
#include "storage/trace/trace_reader.h"

namespace etwlens {
struct RecordingInfo;
struct RecordingOutcome;
}  // namespace etwlens

namespace etwlens::storage {

class HeapCatalog;
class SymbolLibrary;
class TraceWriter;
struct SymbolSettings;
struct TraceLabel;

// Everything that is kept in a data folder. Any thread may call. Wherever a trace is named, its id, its name if that
// is unique, "latest" or "live" will do.
class Store {
 public:
  // Creates the folder if need be, locks it, and clears away what a crash left unfinished.
  explicit Store(const std::string& folder);
  Store(const std::string& folder, SymbolSettings symbols);
  ~Store();

  const std::string& folder() const { return folder_; }
  // For uploads and other files of the moment. It is on the store's disk, and emptied at each start.
  const std::string& scratch_folder() const { return scratch_folder_; }

  // Oldest first.
  std::vector<TraceInfo> traces() const;
  TraceInfo trace(const std::string& id_or_name) const;
  TraceReader read(const std::string& id_or_name, Progress& progress);

  // All or nothing: the trace appears, safe on disk, only if `fill` returns.
  TraceInfo add_trace(const TraceLabel& label, const RecordingInfo& recording,
                      const std::function<RecordingOutcome(TraceWriter&)>& fill);
  // Makes an imported trace anew under its id, all or nothing. Returns false, with nothing changed, if its readers do
  // not all leave within `patience`.
  bool rewrite_trace(const std::string& id_or_name, const RecordingInfo& recording,
                     const std::function<RecordingOutcome(TraceWriter&)>& fill,
                     std::chrono::milliseconds patience = std::chrono::seconds(2));
  // Cancels the trace's readers first, and gives them `patience` to leave. Refuses a trace that is recording.
  void delete_trace(const std::string& id_or_name, std::chrono::milliseconds patience = std::chrono::seconds(5));

  // Returns when the trace's revision is past `seen`, it is not recording, or the time is up.
  void wait_for_commit(const std::string& id_or_name, int64_t seen, std::chrono::milliseconds timeout) const;
  // For a Recorder: those that are readable, oldest first.
  std::vector<std::shared_ptr<Trace>> traces_of_session(const std::string& session) const;

  ArtifactStore& artifacts() { return artifacts_; }
  SymbolLibrary& symbols() { return *symbols_; }
  HeapCatalog& heaps() { return *heaps_; }

 private:
  std::string trace_path(const std::string& id) const;
  TraceInfo load_info(const std::string& id) const;
  std::shared_ptr<Trace> open_trace(const Catalog::TraceEntry& entry) const;
  void recover_traces();
  std::shared_ptr<Trace> find(const std::string& id_or_name) const;

  std::string folder_;
  os::FolderLock lock_;
  Catalog catalog_;
  std::string scratch_folder_;
  std::string traces_folder_;
  ArtifactStore artifacts_;
  std::unique_ptr<SymbolLibrary> symbols_;
  std::unique_ptr<HeapCatalog> heaps_;
  IndexCache indexes_;
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<Trace>> traces_;
};

}  // namespace etwlens::storage
