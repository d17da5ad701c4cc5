#pragma once

#include <array>

#include "decoder/pe/layout.h"
#include "decoder/writers/pe_writer.h"

namespace etwlens::writers {

// The read-only section of a written image, and the directories that point into it.
struct PeTables {
  struct Directory {
    uint32_t rva = 0;
    uint32_t size = 0;
  };

  ByteBuffer bytes;
  std::array<Directory, pe::kDirectoryCount> directories{};
};

// For the image's second section, which starts at that RVA and that offset in the file.
PeTables write_pe_tables(const PeSpec& spec, uint32_t rva, uint32_t file_offset);

}  // namespace etwlens::writers
