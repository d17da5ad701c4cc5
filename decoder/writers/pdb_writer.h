#pragma once

#include <string>
#include <utility>
#include <vector>

#include "decoder/base/bytes.h"
#include "decoder/base/guid.h"
#include "decoder/symbols/symbol.h"

namespace etwlens::writers {

// It lasts until the next one.
struct PdbLine {
  uint32_t offset = 0;  // from the function's start
  uint32_t line = 0;
};

struct PdbInline {
  std::string name;
  std::string file;
  uint32_t line = 0;
  uint32_t offset = 0;  // from the outermost function's start
  uint32_t size = 0;
  std::vector<PdbInline> inlines;
};

// A few instructions that lead elsewhere. Without a name, it is a jump of incremental linking to its function.
struct PdbThunk {
  std::string name;
  uint32_t rva = 0;
  uint16_t size = 0;
};

struct PdbFunction {
  std::string name;
  uint32_t rva = 0;
  uint32_t size = 0;
  std::string file;            // functions of one file form one module of the PDB
  std::vector<PdbLine> lines;  // in order of offset
  std::vector<PdbInline> inlines;
  std::vector<symbols::RvaRange> split_off;
  std::vector<PdbThunk> thunks;
};

struct PdbSymbol {
  std::string name;
  uint32_t rva = 0;
};

// A PDB for an image whose code starts at RVA 0x1000, as write_pe's does. No address may lie below that.
struct PdbSpec {
  Guid guid;
  uint32_t age = 1;
  bool is_64_bit = true;
  std::vector<PdbFunction> functions;
  std::vector<PdbSymbol> publics;      // of code; mangled, as a linker has them
  std::vector<PdbSymbol> public_data;  // likewise. Microsoft's public PDBs name variables only so
  std::vector<PdbSymbol> globals;      // variables
  // A field with a `type` names one that comes earlier here. Any other is an integer or an array of bytes, by its size.
  std::vector<symbols::Type> types;
  std::vector<symbols::FrameData> frames;  // one without a program becomes an FPO record
  // Code that a tool moved after linking: each range, at the addresses above, and the RVA that it has now.
  std::vector<std::pair<symbols::RvaRange, uint32_t>> moved;
  uint32_t block_size = 512;
};

ByteBuffer write_pdb(const PdbSpec& spec);

}  // namespace etwlens::writers
