#pragma once

#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "storage/artifacts/artifact.h"
#include "storage/sqlite/stored_format.h"

namespace etwlens::storage {

extern const sqlite::StoredFormat kCatalogFormat;

// The data folder's list of traces and artifacts. A change is on disk when its call returns. Any thread may call.
class Catalog {
 public:
  // It repeats what is needed of a trace whose file cannot be read.
  struct TraceEntry {
    std::string id;
    std::string name;
    bool is_by_hand = true;
    bool deleted = false;  // its file may still be there
  };

  explicit Catalog(const std::string& path);
  // For a file of the current format that is only to be read.
  explicit Catalog(sqlite::Database database) : database_(std::move(database)) {}

  // Oldest first.
  std::vector<TraceEntry> traces();
  void add_trace(const TraceEntry& entry);
  void mark_trace_deleted(const std::string& id);
  void forget_trace(const std::string& id);

  // Oldest first.
  std::vector<Artifact> artifacts();
  void add_artifact(const Artifact& artifact);
  void forget_artifact(const std::string& id);

 private:
  std::mutex mutex_;
  sqlite::Database database_;
};

}  // namespace etwlens::storage
