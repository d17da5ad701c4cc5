#pragma once

#include <string>
#include <vector>

#include "service/base/state_file.h"
#include "service/capture/heap/image_options.h"
#include "service/capture/target/target.h"

namespace etwlens::capture {

constexpr StateFormat kHeapJournalFormat{"heap-journal.json", 1};

// All heap tracking that etwlens may have turned on and has not yet turned off.
struct HeapJournal {
  std::vector<ImageChange> images;
  std::vector<Target> processes;
};

// Empty if there is no file. Throws kConflict for one that is damaged or from a newer etwlens.
HeapJournal read_heap_journal(const std::string& data_folder);
// Returns when it would survive a power cut.
void write_heap_journal(const std::string& data_folder, const HeapJournal& journal);

}  // namespace etwlens::capture
