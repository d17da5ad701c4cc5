#pragma once

#include <string>
#include <vector>

#include "decoder/etl/lane.h"
#include "decoder/etl/logfile_header.h"
#include "decoder/events/recording.h"

namespace etwlens::etl {

constexpr size_t kMaxFiles = 1024;
// Processors that wrote events, summed over the files. Each takes up to 100 KB while it is read.
constexpr size_t kMaxLanes = 4096;

struct NamedSource {
  std::string name;                    // for messages
  const ByteSource* source = nullptr;  // must outlive the reader
};

// Reads the .etl files of one recording as one stream of events in time order, the logfile headers included.
// Each processor's buffers are already in order, so this is a merge of one Lane for each file and processor.
class Reader {
 public:
  // Throws if a file is no .etl file, or the files are of different machines or boots. Other damage never throws:
  // it is skipped, and reported in the outcome.
  explicit Reader(std::vector<NamedSource> files);

  const RecordingInfo& info() const { return info_; }

  // Null at the end. The event and its bytes last until the next call.
  const Event* next();

  // Whole once next() has given null.
  RecordingOutcome outcome() const;

  // For a progress bar. bytes_done() visits every lane, so ask it seldom.
  uint64_t bytes_done() const;
  uint64_t bytes_total() const { return bytes_total_; }

 private:
  struct File {
    std::string name;
    RecordingOutcome outcome;  // as far as it is known before the first event
    size_t first_lane = 0;
    size_t lane_count = 0;
  };

  // A lane that has an event ready. Equal times go by file and then by processor.
  struct Turn {
    int64_t time = 0;
    size_t lane = 0;

    bool operator<(const Turn& other) const { return time < other.time || (time == other.time && lane < other.lane); }
  };

  void add_file(const NamedSource& file, const LogfileHeader& header, uint16_t clock);
  int64_t time_of(const Event& event) const;
  void replace_first_turn(Turn turn);

  RecordingInfo info_;
  std::vector<File> files_;
  std::vector<Lane> lanes_;
  std::vector<Turn> turns_;  // a binary heap, earliest on top
  bool started_ = false;
  size_t buffer_count_ = 0;
  uint64_t bytes_total_ = 0;
};

}  // namespace etwlens::etl
