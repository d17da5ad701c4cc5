#pragma once

#include <string>

#include "decoder/base/byte_source.h"
#include "decoder/base/guid.h"

namespace etwlens::pdb {

// What an image knows its PDB by.
struct Identity {
  Guid guid;
  uint32_t age = 0;
  std::string key;  // in a symbol store, such as "3249D99D0C4049318610F4E4FB0B69361"
};

// Whether a file that starts so is a PDB of any format, even one that read_identity refuses. 64 bytes are enough.
bool looks_like_pdb(Bytes start);

// Throws Error(kUnreadable) if the file is damaged, cut short, or of a format that is not read, which it names.
Identity read_identity(const ByteSource& file);

}  // namespace etwlens::pdb
