#pragma once

#include <memory>
#include <string_view>

#include "decoder/dump/kernel.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

bool is_dump(const TraceInfo& trace);

// The dump that the trace was made from. It keeps its file open, so it may outlive the reader and go to other threads.
// Throws kConflict if the trace is no dump, or the dump's file is gone.
std::shared_ptr<const dump::Dump> open_dump(const TraceReader& reader);

// When the dump was taken. The trace is a dump.
Nanos dump_ts(TraceReader& reader);
// Whether it was read without the kernel's PDB, which would have told more.
bool dump_awaits_symbols(TraceReader& reader);

// For the symbolizer.
Module module_of_dump(const dump::Module& module);
Frame dump_frame(Symbolizer& symbols, const dump::Dump& dump, uint64_t address);
// With the kernel's PDB, if that is at hand. The dump may be of any kind.
dump::Kernel kernel_of(const dump::Dump& dump, Symbolizer& symbols);

}  // namespace etwlens::storage
