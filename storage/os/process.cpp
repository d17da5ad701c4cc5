#include "storage/os/process.h"

#include "decoder/base/text.h"

namespace etwlens::os {

std::string random_hex(size_t bytes) {
  ByteBuffer random(bytes);
  fill_random(random);
  return hex_bytes(random);
}

}  // namespace etwlens::os
