#include "decoder/pdb/type_records.h"

#include <array>

namespace etwlens::pdb {
namespace {

bool introduces_virtual(uint16_t attributes) {
  const int property = attributes >> 2 & 7;
  return property == 4 || property == 6;
}

std::optional<FieldListEntry> read_field(ByteCursor& cursor) {
  using Kind = FieldListEntry::Kind;
  const auto leaf = cursor.read<Leaf>();
  const uint16_t attributes = cursor.u16();
  const uint32_t type = cursor.u32();
  switch (leaf) {
    case Leaf::kMember: return FieldListEntry{Kind::kMember, type, read_number(cursor), cursor.narrow_string()};
    case Leaf::kBaseClass:
    case Leaf::kBaseInterface: return FieldListEntry{Kind::kBase, type, read_number(cursor)};
    case Leaf::kContinuation: return FieldListEntry{Kind::kContinuation, type};
    case Leaf::kVirtualBase:
    case Leaf::kIndirectVirtualBase:
      cursor.skip(sizeof(uint32_t));  // the type, place and slot of the pointer that leads to it
      read_number(cursor);
      read_number(cursor);
      return std::nullopt;
    case Leaf::kMethod:
      if (introduces_virtual(attributes)) cursor.skip(sizeof(uint32_t));
      [[fallthrough]];
    case Leaf::kStaticMember:
    case Leaf::kOverloads:
    case Leaf::kNestedType:
    case Leaf::kFriendFunction: read_name(cursor); return std::nullopt;
    case Leaf::kVirtualTable:
    case Leaf::kFriendClass: return std::nullopt;
    default: damaged("a type has a field of an unknown kind");
  }
}

}  // namespace

std::optional<Aggregate> read_aggregate(Leaf leaf, ByteCursor body) {
  const bool is_wide = leaf >= Leaf::kWideClass && leaf <= Leaf::kWideInterface;
  if (!is_wide && (leaf < Leaf::kClass || leaf > Leaf::kUnion) && leaf != Leaf::kInterface) return std::nullopt;
  if (!is_wide) body.skip(sizeof(uint16_t));  // the count of fields
  const uint32_t properties = is_wide ? body.u32() : body.u16();
  Aggregate aggregate{.field_list = body.u32(), .is_declaration = (properties & kIsDeclaration) != 0};
  if (leaf != Leaf::kUnion && leaf != Leaf::kWideUnion) body.skip(2 * sizeof(uint32_t));  // derived classes, vtable
  if (is_wide) read_number(body);                                                         // the count of fields
  aggregate.size = read_number(body);
  aggregate.name = body.narrow_string();
  if ((properties & kHasUniqueName) != 0) aggregate.unique_name = body.narrow_string();
  return aggregate;
}

std::vector<FieldListEntry> read_field_list(ByteCursor body) {
  std::vector<FieldListEntry> entries;
  while (!body.at_end()) {
    if (ByteCursor(body).u8() >= kFieldPadding) {
      body.skip(1);
    } else if (std::optional<FieldListEntry> entry = read_field(body)) {
      entries.push_back(std::move(*entry));
    }
  }
  return entries;
}

uint64_t read_number(ByteCursor& cursor) {
  const auto leaf = cursor.read<Leaf>();
  if (leaf < Leaf::kInt8) return static_cast<uint16_t>(leaf);
  if (leaf == Leaf::kInt8) return cursor.u8();
  if (leaf == Leaf::kInt16 || leaf == Leaf::kUint16) return cursor.u16();
  if (leaf == Leaf::kInt32 || leaf == Leaf::kUint32) return cursor.u32();
  if (leaf == Leaf::kInt64 || leaf == Leaf::kUint64) return cursor.u64();
  damaged("a size or an offset is not an integer");
}

uint64_t size_of_built_in(uint32_t index) {
  constexpr uint32_t kPointer32 = 4;
  constexpr uint32_t kPointer64 = 6;
  const uint32_t mode = index >> 8;
  if (mode != 0) return mode == kPointer64 ? 8 : mode == kPointer32 ? 4 : 0;
  // Signed, unsigned and boolean types count up in powers of two.
  if (index >= 0x10 && index < 0x40 && index % 16 <= 4) return uint64_t{1} << index % 16;
  struct BuiltIn {
    uint8_t index;
    uint8_t size;
  };
  // HRESULT, the floating-point types, and those that C names: characters and exact integers.
  constexpr std::array<BuiltIn, 21> kOthers = {{{0x08, 4}, {0x40, 4}, {0x41, 8}, {0x42, 10}, {0x43, 16}, {0x46, 2},
                                                {0x68, 1}, {0x69, 1}, {0x70, 1}, {0x71, 2},  {0x72, 2},  {0x73, 2},
                                                {0x74, 4}, {0x75, 4}, {0x76, 8}, {0x77, 8},  {0x78, 16}, {0x79, 16},
                                                {0x7A, 2}, {0x7B, 4}, {0x7C, 1}}};
  for (const BuiltIn& type : kOthers) {
    if (type.index == index) return type.size;
  }
  return 0;
}

}  // namespace etwlens::pdb
