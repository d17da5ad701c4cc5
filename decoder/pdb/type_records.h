#pragma once

#include <optional>

#include "decoder/pdb/records.h"

// The records that describe data. Reading them throws Error(kUnreadable).
namespace etwlens::pdb {

// A struct, class or union.
struct Aggregate {
  std::string name;
  std::string unique_name;  // may be empty
  uint64_t size = 0;
  uint32_t field_list = 0;
  bool is_declaration = false;  // then another record has the size and the fields
};

// Nothing if the record is of another kind.
std::optional<Aggregate> read_aggregate(Leaf leaf, ByteCursor body);

struct FieldListEntry {
  enum class Kind { kMember, kBase, kContinuation };

  Kind kind = Kind::kMember;
  uint32_t type = 0;
  uint64_t offset = 0;
  std::string name;
};

// Leaves out what has no fixed place in an object: methods, static members, nested types and virtual bases.
std::vector<FieldListEntry> read_field_list(ByteCursor body);

uint64_t read_number(ByteCursor& cursor);
// For an index below kFirstTypeIndex. 0 if it is unknown.
uint64_t size_of_built_in(uint32_t index);

}  // namespace etwlens::pdb
