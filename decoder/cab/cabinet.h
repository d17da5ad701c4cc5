#pragma once

#include "decoder/archive/archive.h"
#include "decoder/base/byte_source.h"
#include "decoder/base/progress.h"

namespace etwlens::cab {

bool looks_like_cabinet(Bytes start);

// Expands the first file of a cabinet, which in a symbol store is the only one. MSZIP, LZX and Quantum are read. Throws
// if the cabinet is cut off or damaged, or the file has more than `limit` bytes.
void expand_first_file(const ByteSource& cabinet, uint64_t limit, const archive::Sink& sink, Progress& progress);

}  // namespace etwlens::cab
