#pragma once

#include "api/export/text_sink.h"
#include "storage/queries/cpu/profile.h"

// A CPU profile as files for other tools. Both keep the distinct stacks in memory, and stream the rest.
namespace etwlens::api {

// By function, each stack beginning with its process.
void write_cpu_folded(storage::TraceReader& reader, const storage::CpuQuery& query, const TextSink& sink);
// By instruction, with lines and inlined functions, and labelled with process, pid, tid and any wait reason.
void write_cpu_pprof(storage::TraceReader& reader, const storage::CpuQuery& query, const TextSink& sink);

}  // namespace etwlens::api
