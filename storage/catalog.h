#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "storage/artifacts/artifact.h"
#include "storage/sqlite/database.h"

namespace etwlens::storage {

// The data folder's list of traces and artifacts. A change is on disk when its call returns. Any thread may call.
class Catalog {
 public:
  struct TraceEntry {
    std::string id;
    std::string name;
    bool deleted = false;  // its file may still be there
  };

  explicit Catalog(const std::string& path);

  // Oldest first.
  std::vector<TraceEntry> traces();
  void add_trace(const std::string& id, const std::string& name);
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
