#pragma once

#include "decoder/events/recording.h"
#include "storage/ingest/ingest.h"

namespace etwlens::storage {

struct TraceLabel {
  std::string name;
  std::string kind;
  bool made_up = false;
  std::string session;  // set if a Recorder is to go on writing it
  bool is_always_on = false;
};

// Makes a new trace file in one go.
class TraceWriter {
 public:
  TraceWriter(const std::string& path, const TraceLabel& label, const RecordingInfo& recording);

  void add(const Event& event) { ingest_.add(event); }
  // Returns when the file would survive a power cut. Until then it is not fit to open.
  void finish(const RecordingOutcome& outcome);

 private:
  sqlite::Database database_;
  TraceInfo info_;
  Ingest ingest_;
};

}  // namespace etwlens::storage
