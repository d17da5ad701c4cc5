#pragma once

#include <functional>
#include <string>
#include <vector>

#include "decoder/heap/snapshot.h"
#include "service/capture/target/probe_system.h"

// Heap tracking without a running service. Each failure is an Error with its remedy.
namespace etwlens::capture {

// Undoes every change in the data folder's journal, the persistent ones too, and gives a sentence for each. What cannot
// be undone stays in the journal, and is thrown once the rest is done. No service may be running on the folder.
std::vector<std::string> undo_all_heap_tracking(const ProbeSystem& system, const std::string& data_folder);

// Turns tracking on in a process, calls `while_tracked`, fetches a snapshot with the direct query, and turns it off.
heap::Snapshot try_heap_snapshot(const ProbeSystem& system, uint32_t pid, const std::function<void()>& while_tracked);

}  // namespace etwlens::capture
