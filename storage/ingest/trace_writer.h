#pragma once

#include <algorithm>

#include "decoder/events/recording.h"
#include "storage/ingest/ingest.h"

namespace etwlens::storage {

struct TraceLabel {
  std::string name;
  std::string kind;
  bool made_up = false;
  std::string session;  // set if a Recorder is to go on writing it
  bool is_always_on = false;
  bool is_by_hand = true;  // false if a rule made it
  int64_t revision = 0;
  std::map<std::string, std::string> facts;
};

// Makes a new trace file in one go.
class TraceWriter {
 public:
  TraceWriter(const std::string& path, const TraceLabel& label, const RecordingInfo& recording);

  void add(const Event& event) { ingest_.add(event); }
  void set_clock(uint16_t index, const Clock& clock) { ingest_.set_clock(index, clock); }
  // For what a source knows without an event: notes and rows of its own, and the time at which it ended.
  TraceInfo& info() { return info_; }
  sqlite::Database& database() { return database_; }
  void extend_to(Nanos ts) { info_.last_ts = std::max(info_.last_ts, ts); }
  // What is put in these places shares the trace's fate.
  const std::string& dump_path() const { return dump_path_; }
  const std::string& images_folder() const { return images_folder_; }
  // Returns when the file would survive a power cut. Until then it is not fit to open.
  void finish(const RecordingOutcome& outcome);

 private:
  std::string dump_path_;
  std::string images_folder_;
  sqlite::Database database_;
  TraceInfo info_;
  Ingest ingest_;
};

}  // namespace etwlens::storage
