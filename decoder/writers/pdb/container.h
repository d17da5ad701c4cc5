#pragma once

#include <map>
#include <string>

#include "decoder/base/byte_writer.h"
#include "decoder/pdb/codeview.h"

// The lower layers of a PDB that is being written.
namespace etwlens::writers {

template <typename Container>
uint32_t size32(const Container& container) {
  return static_cast<uint32_t>(container.size());
}

ByteBuffer write_msf(const std::vector<ByteBuffer>& streams, uint32_t block_size);

// Both pad the record to whole words.
void write_symbol_record(ByteWriter& out, pdb::SymbolKind kind, const ByteWriter& body);
void write_type_record(ByteWriter& out, pdb::Leaf kind, ByteWriter body);
void pad_type_field(ByteWriter& out);

// The hash that all of a PDB's tables of names use.
uint32_t pdb_name_hash(std::string_view name);

// Texts that are referred to by their offsets.
class PdbNames {
 public:
  PdbNames() { texts_.u8(0); }

  uint32_t add(const std::string& text);
  ByteBuffer stream() const;

 private:
  ByteWriter texts_;
  std::map<std::string, uint32_t> offsets_;
};

// The hash table of the public or the global symbols.
class PdbSymbolIndex {
 public:
  void add(std::string_view name, uint32_t record_offset);
  ByteBuffer table() const;

 private:
  std::map<uint32_t, std::vector<uint32_t>> buckets_;
};

}  // namespace etwlens::writers
