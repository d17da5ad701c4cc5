#pragma once

#include <optional>

#include "decoder/base/bytes.h"

namespace etwlens::pdb {

// An address within a procedure. Piece 0 is its main body, and the others were split off.
struct CodePlace {
  uint32_t piece = 0;
  uint32_t offset = 0;
};

// Relative to where the inlined function is declared.
struct InlinedLine {
  std::optional<uint32_t> file;  // if it is another one
  int64_t lines_down = 0;
};

// Nothing if the inline site that has these annotations does not cover `place`.
std::optional<InlinedLine> find_inlined_line(Bytes annotations, CodePlace place);

}  // namespace etwlens::pdb
