#include "decoder/writers/pdb/type_table.h"

#include "decoder/pdb/layout.h"

namespace etwlens::writers {
namespace {

using pdb::Leaf;

constexpr uint32_t kVoidType = 0x03;
constexpr uint32_t kByteType = 0x20;  // the unsigned types of 2, 4 and 8 bytes follow it
constexpr uint32_t kWordType = 0x22;
constexpr size_t kMaxFieldListBytes = 0xF000;

ByteWriter& write_leaf_number(ByteWriter& out, uint64_t value) {
  if (value < static_cast<uint16_t>(Leaf::kInt8)) return out.u16(static_cast<uint16_t>(value));
  return out.write(Leaf::kUint64).u64(value);
}

}  // namespace

uint32_t PdbTypeTable::add(Leaf kind, const ByteWriter& body) {
  write_type_record(records_, kind, body);
  return pdb::kFirstTypeIndex + count_++;
}

uint32_t PdbTypeTable::add_function_type() {
  const uint32_t arguments = add(Leaf::kArguments, ByteWriter().u32(0));
  return add(Leaf::kProcedure, ByteWriter().u32(kVoidType).u32(0).u32(arguments));
}

uint32_t PdbTypeTable::type_of(const symbols::Field& field) {
  // As a compiler does, it refers to a declaration, which a reader has to find the definition for.
  if (!field.type.empty()) return add_struct_record(field.type, 0, 0, 0);
  if (field.size > sizeof(uint64_t) || !std::has_single_bit(field.size)) {
    ByteWriter array;
    return add(Leaf::kArray, write_leaf_number(array.u32(kByteType).u32(kWordType), field.size).u8(0));
  }
  const uint32_t integer = kByteType + static_cast<uint32_t>(std::countr_zero(field.size));
  if (field.bit_count == 0) return integer;
  return add(Leaf::kBitField, ByteWriter().u32(integer).u8(field.bit_count).u8(field.bit_position));
}

uint32_t PdbTypeTable::add_struct(const symbols::Type& type) {
  constexpr uint16_t kPublicAccess = 3;
  std::vector<ByteWriter> lists(1);
  for (const symbols::Field& field : type.fields) {
    if (lists.back().size() > kMaxFieldListBytes) lists.emplace_back();
    ByteWriter& list = lists.back().write(Leaf::kMember).u16(kPublicAccess).u32(type_of(field));
    pad_type_field(write_leaf_number(list, field.offset).narrow_string(field.name));
  }
  // A record can refer only to earlier ones, so the last list comes first.
  uint32_t next = 0;
  for (size_t index = lists.size(); index-- > 0;) {
    if (next != 0) lists[index].write(Leaf::kContinuation).u16(0).u32(next);
    next = add(Leaf::kFieldList, lists[index]);
  }
  return add_struct_record(type.name, next, type.fields.size(), type.size);
}

uint32_t PdbTypeTable::add_struct_record(const std::string& name, uint32_t field_list, size_t field_count,
                                         uint64_t size) {
  ByteWriter body;
  body.u16(static_cast<uint16_t>(field_count)).u16(field_list == 0 ? pdb::kIsDeclaration : 0).u32(field_list).u64(0);
  return add(Leaf::kStruct, write_leaf_number(body, size).narrow_string(name));
}

ByteBuffer PdbTypeTable::stream() const {
  const pdb::TypeStreamHeader header{.version = 20040203,
                                     .header_size = sizeof(pdb::TypeStreamHeader),
                                     .first_index = pdb::kFirstTypeIndex,
                                     .end_index = pdb::kFirstTypeIndex + count_,
                                     .records_size = size32(records_),
                                     .hash_stream = pdb::kNoStream,
                                     .second_hash_stream = pdb::kNoStream,
                                     .hash_size = sizeof(uint32_t),
                                     .bucket_count = 0x3'FFFF};
  return ByteWriter().write(header).bytes(records_.view()).take();
}

}  // namespace etwlens::writers
