#pragma once

#include "decoder/symbols/symbol.h"
#include "decoder/writers/pdb/container.h"

namespace etwlens::writers {

// The records of a type stream or an id stream. Each add gives the record's index.
class PdbTypeTable {
 public:
  uint32_t add(pdb::Leaf kind, const ByteWriter& body);
  uint32_t add_struct(const symbols::Type& type);
  // That of a function that takes and returns nothing.
  uint32_t add_function_type();

  ByteBuffer stream() const;

 private:
  uint32_t type_of(const symbols::Field& field);
  uint32_t add_struct_record(const std::string& name, uint32_t field_list, size_t field_count, uint64_t size);

  ByteWriter records_;
  uint32_t count_ = 0;
};

}  // namespace etwlens::writers
