#pragma once

#include <string>
#include <vector>

#include "storage/import/unpack.h"
#include "storage/store.h"

namespace etwlens::storage {

// Makes a trace of a dump's modules, threads and ETW buffers, and keeps the dump beside it. A file of the store's own
// is moved there; any other is copied.
TraceInfo import_dump(Store& store, const TraceLabel& label, const Unpacked::File& file,
                      const std::vector<std::string>& warnings, Progress& progress);

// Reads a dump again if that took guesses, and the kernel's PDB has arrived since. Its events then get new ids. Does
// nothing for any other trace, or for one that stays busy. The caller must not be reading the trace.
void refresh_dump(Store& store, const std::string& id_or_name, Progress& progress);
// The same for every trace. One that fails stays as it is.
void refresh_dumps(Store& store, Progress& progress);

}  // namespace etwlens::storage
