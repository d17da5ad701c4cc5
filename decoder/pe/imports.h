#pragma once

#include "decoder/pe/exports.h"

namespace etwlens::pe {

struct Import {
  uint32_t slot_rva = 0;  // where the loader writes the address
  ExportReference target;
  friend bool operator==(const Import&, const Import&) = default;
};

// In order of slot, without the delay-loaded ones. Of a damaged table, what can be read.
std::vector<Import> read_imports(const PeFile& image);

}  // namespace etwlens::pe
