#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/writers/owned_event.h"
#include "storage/import/import.h"
#include "storage/queries/sql.h"
#include "tests/support/temp_folder.h"

namespace etwlens::testing {

// A Store in a temporary folder.
class TestStore {
 public:
  TestStore() { reopen(); }

  storage::Store& store() { return *store_; }
  storage::Store* operator->() { return &*store_; }
  std::string folder() const { return folder_.file("data"); }
  Progress& progress() { return progress_; }
  void close() { store_.reset(); }
  void reopen() { store_.emplace(folder()); }

  // Delivers the events in the order given. Raw time counts 100 ns units. Gives the trace's id.
  std::string add(const std::vector<writers::OwnedEvent>& events, const std::string& name = "test");
  storage::TraceInfo import(Bytes file, const storage::ImportOptions& options = {.name = "test"});
  storage::TraceReader read(const std::string& trace = "latest") { return store_->read(trace, progress_); }

  // The result as text: "1|a|NULL" for each row, parted by "; ". It is patient, as a build may be slow.
  std::string sql(const std::string& statement, const std::string& trace = "latest",
                  const storage::SqlLimits& limits = {.time = 600 * kNanosPerSecond});

 private:
  TempFolder folder_;
  Progress progress_;
  std::optional<storage::Store> store_;
};

}  // namespace etwlens::testing
