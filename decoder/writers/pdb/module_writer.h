#pragma once

#include "decoder/writers/pdb/type_table.h"
#include "decoder/writers/pdb_writer.h"

namespace etwlens::writers {

// Everything lies in one section.
constexpr uint16_t kPdbSection = 1;
constexpr uint32_t kPdbSectionRva = 0x1000;

// The stream of one module: its symbols, then their lines.
class PdbModuleWriter {
 public:
  PdbModuleWriter(PdbNames& names, PdbTypeTable& ids, uint32_t function_type);

  // Gives the offset of its record.
  uint32_t add(const PdbFunction& function);

  uint32_t symbols_size() const { return size32(symbols_); }
  ByteBuffer subsections() const;
  ByteBuffer stream() const { return ByteWriter(symbols_).bytes(subsections()).u32(0).take(); }

 private:
  uint32_t file_id(const std::string& file);
  uint32_t open_scope(pdb::SymbolKind kind, uint32_t parent, const ByteWriter& rest);
  void close_scope(uint32_t scope, pdb::SymbolKind kind);
  void add_inline(const PdbInline& site, uint32_t parent);
  void add_thunk(const PdbThunk& thunk, uint32_t target);
  void add_lines(const PdbFunction& function);

  PdbNames& names_;
  PdbTypeTable& ids_;
  uint32_t function_type_;
  ByteWriter symbols_;
  ByteWriter lines_;
  ByteWriter inlinees_;
  ByteWriter files_;
  std::map<std::string, uint32_t> file_ids_;
};

}  // namespace etwlens::writers
