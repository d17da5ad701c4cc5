#pragma once

#include <span>
#include <vector>

#include "decoder/etl/logfile_header.h"
#include "decoder/events/recording.h"

namespace etwlens::etl {

// Whether two files cannot be of one recording. A file that merely lacks the evidence is given the benefit of the
// doubt.
bool are_from_different_boots(const LogfileHeader& first, const LogfileHeader& second);

// One time line for the files of a recording. It starts with the earliest of them.
struct Timebase {
  // Files that count on the same counter share a clock, so that their raw times can be joined exactly.
  static Timebase join(std::span<const LogfileHeader> files);

  RecordingInfo info;
  std::vector<uint16_t> clock_of_file;
};

}  // namespace etwlens::etl
