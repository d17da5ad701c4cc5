#pragma once

#include "decoder/archive/archive.h"
#include "decoder/base/byte_source.h"
#include "decoder/base/progress.h"

namespace etwlens::archive {

// Expands every member of a gzip file in turn, and returns the size of the output. Throws if the file is cut off or
// damaged, or gives more than `limit` bytes.
uint64_t expand_gzip(const ByteSource& file, uint64_t limit, const Sink& sink, Progress& progress);

}  // namespace etwlens::archive
