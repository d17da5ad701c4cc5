#pragma once

#include "decoder/base/bytes.h"

namespace etwlens::storage {

// One zstd frame with its size and a checksum.
ByteBuffer compress(Bytes plain);
// Throws Error(kUnreadable) on damage.
ByteBuffer decompress(Bytes packed);

}  // namespace etwlens::storage
