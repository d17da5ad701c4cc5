#pragma once

#include "decoder/base/time.h"
#include "decoder/events/state_records.h"
#include "storage/sqlite/database.h"

namespace etwlens::storage {

// Keeps each process, thread and image record as a row. Lifetimes are worked out on reading (storage/state/), which
// is why the order of arrival does not matter.
class StateRecorder {
 public:
  explicit StateRecorder(sqlite::Database& database);

  void record(const Event& event, Nanos ts);
  void record(const events::StateRecord& state, Nanos ts);

 private:
  void insert(const events::ProcessRecord& process, Nanos ts);
  void insert(const events::ThreadRecord& thread, Nanos ts);
  void insert(const events::ImageRecord& image, Nanos ts);

  sqlite::Statement insert_process_;
  sqlite::Statement insert_thread_;
  sqlite::Statement insert_image_;
};

}  // namespace etwlens::storage
