#pragma once

#include "service/capture/ipt/process_tracer.h"

namespace etwlens::storage {
class Store;
}

namespace etwlens::capture {

// Makes a trace with the process, its threads and its modules, and a ProcessorTrace event for each thread that has
// written any. It keeps copies of the images that the paths run through.
storage::TraceInfo store_rings(storage::Store& store, etw::MachineApi& machine, const RingCapture& capture,
                               const std::string& name, Progress& progress);

}  // namespace etwlens::capture
