#pragma once

#include <string>

#include "decoder/base/bytes.h"
#include "decoder/base/guid.h"

namespace etwlens::writers {

// An image with one section of code.
struct PeSpec {
  static constexpr uint32_t kCodeRva = 0x1000;

  ByteBuffer code;
  uint64_t preferred_base = 0x140000000;
  uint32_t timestamp = 0;
  bool is_64_bit = true;
  std::string pdb;  // if empty, the image names none
  Guid pdb_guid;
  uint32_t pdb_age = 1;
};

ByteBuffer write_pe(const PeSpec& spec);

}  // namespace etwlens::writers
