#pragma once

#include "decoder/base/bytes.h"

namespace etwlens::writers {

// Plain XPRESS, as compressed .etl buffers hold it.
ByteBuffer compress_xpress(Bytes input);

}  // namespace etwlens::writers
