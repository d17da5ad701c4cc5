#pragma once

#include <memory>
#include <string_view>

#include "decoder/dump/dump.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

constexpr std::string_view kDumpTraceKind = "dump";

bool is_dump(const TraceInfo& trace);

// The dump that the trace was made from. It keeps its file open, so it may outlive the reader and go to other threads.
// Throws kConflict if the trace is no dump, or the dump's file is gone.
std::shared_ptr<const dump::Dump> open_dump(const TraceReader& reader);

}  // namespace etwlens::storage
