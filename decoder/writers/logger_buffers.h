#pragma once

#include <vector>

#include "decoder/writers/kernel_dump_writer.h"

namespace etwlens::writers {

// A logger's events as its buffers lie in memory, each cut to its used length.
std::vector<ByteBuffer> logger_buffers(const DumpedLogger& logger);

}  // namespace etwlens::writers
