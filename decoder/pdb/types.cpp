#include "decoder/pdb/types.h"

#include <algorithm>
#include <deque>

#include <fmt/core.h>

namespace etwlens::pdb {
namespace {

constexpr int kMaxTypeWrappers = 16;
constexpr size_t kMaxFieldLists = 1024;
constexpr size_t kMaxFields = 50'000;
constexpr size_t kMaxNamesakes = 64;
constexpr size_t kMaxScopeBytes = 64 << 10;

uint32_t hash_of_type_name(std::string_view name) {
  return static_cast<uint32_t>(std::hash<std::string_view>()(name));
}

// Visual C++ names an anonymous namespace by a hash here, which differs between builds, but not in a procedure's name.
std::string with_plain_namespaces(std::string scope) {
  for (size_t at = scope.find("?A0x"); at != std::string::npos; at = scope.find("?A0x", at)) {
    scope.replace(at, scope.find(':', at) - at, "`anonymous namespace'");
  }
  return scope;
}

}  // namespace

std::vector<Types::NameHash> Types::hash_names() const {
  std::vector<NameHash> hashes;
  types_.visit_all([&hashes](uint32_t index, const Record& record) {
    const std::optional<Aggregate> aggregate = read_aggregate(record.leaf(), record.cursor());
    if (!aggregate || aggregate->is_declaration) return;
    hashes.push_back({hash_of_type_name(aggregate->name), index});
    if (!aggregate->unique_name.empty()) hashes.push_back({hash_of_type_name(aggregate->unique_name), index});
  });
  std::ranges::stable_sort(hashes, {}, &NameHash::hash);
  return hashes;
}

// Windows' kernel has two _KPRCB types, and the smaller is only the public start of the larger.
std::optional<Aggregate> Types::definition(std::string_view name) const {
  const std::vector<NameHash>& names = names_.get([this] { return hash_names(); });
  const std::span namesakes(std::ranges::equal_range(names, hash_of_type_name(name), {}, &NameHash::hash));
  std::optional<Aggregate> largest;
  for (const NameHash& namesake : namesakes.first(std::min(namesakes.size(), kMaxNamesakes))) {
    const TypeRecord record = types_.at(namesake.index);
    std::optional<Aggregate> found = read_aggregate(record.leaf, record.cursor());
    if (!found || (found->name != name && found->unique_name != name)) continue;
    if (!largest || found->size > largest->size) largest = std::move(found);
  }
  return largest;
}

// Its own come first, so that they hide those of its bases.
std::vector<FieldListEntry> Types::members_of(const Aggregate& aggregate) const {
  struct List {
    uint32_t index;
    uint64_t offset;
  };
  std::vector<FieldListEntry> members;
  std::deque<List> pending = {{aggregate.field_list, 0}};
  for (size_t lists = 0; !pending.empty(); ++lists) {
    if (lists + pending.size() > kMaxFieldLists || members.size() > kMaxFields) damaged("a type has too many fields");
    const List list = pending.front();
    pending.pop_front();
    if (list.index == 0) continue;
    const TypeRecord record = types_.at(list.index);
    if (record.leaf != Leaf::kFieldList) damaged("a type's list of fields is missing");
    for (FieldListEntry& entry : read_field_list(record.cursor())) {
      entry.offset += list.offset;
      if (entry.kind == FieldListEntry::Kind::kMember) {
        members.push_back(std::move(entry));
      } else if (entry.kind == FieldListEntry::Kind::kContinuation) {
        pending.push_front({entry.type, list.offset});
      } else if (const std::optional<Aggregate> base = describe(entry).aggregate) {
        pending.push_back({base->field_list, entry.offset});
      }
    }
  }
  return members;
}

Types::Member Types::describe(const FieldListEntry& entry) const {
  Member member{.field = {entry.name, entry.offset}};
  uint32_t type = entry.type;
  for (int step = 0; step < kMaxTypeWrappers && type >= kFirstTypeIndex; ++step) {
    const TypeRecord record = types_.at(type);
    ByteCursor cursor = record.cursor();
    if (std::optional<Aggregate> named = read_aggregate(record.leaf, cursor)) {
      member.field.type = named->name;
      member.aggregate =
          named->is_declaration ? definition(named->unique_name.empty() ? named->name : named->unique_name) : named;
      member.field.size = member.aggregate ? member.aggregate->size : 0;
      return member;
    }
    if (record.leaf == Leaf::kEnum) cursor.skip(2 * sizeof(uint16_t));  // count and properties
    type = cursor.u32();
    if (record.leaf == Leaf::kBitField) {
      member.field.bit_count = cursor.u8();
      member.field.bit_position = cursor.u8();
    } else if (record.leaf != Leaf::kModifier && record.leaf != Leaf::kEnum) {
      const uint32_t attributes = cursor.u32();
      if (record.leaf == Leaf::kPointer) member.field.size = attributes >> 13 & 0x3F;
      if (record.leaf == Leaf::kArray) member.field.size = read_number(cursor);
      return member;
    }
  }
  member.field.size = size_of_built_in(type);
  return member;
}

std::optional<symbols::Type> Types::type(std::string_view name) const {
  const std::optional<Aggregate> aggregate = definition(name);
  if (!aggregate) return std::nullopt;
  symbols::Type result{aggregate->name, aggregate->size};
  for (const FieldListEntry& entry : members_of(*aggregate)) result.fields.push_back(describe(entry).field);
  return result;
}

std::optional<symbols::Field> Types::field(std::string_view type_name, std::string_view path) const {
  uint64_t offset = 0;
  for (std::optional<Aggregate> outer = definition(type_name); outer;) {
    const size_t dot = path.find('.');
    const std::vector<FieldListEntry> members = members_of(*outer);
    const auto found = std::ranges::find(members, path.substr(0, dot), &FieldListEntry::name);
    if (found == members.end()) break;
    Member member = describe(*found);
    offset = member.field.offset += offset;
    if (dot == std::string_view::npos) return std::move(member.field);
    path.remove_prefix(dot + 1);
    outer = std::move(member.aggregate);
  }
  return std::nullopt;
}

std::string Types::function_name(uint32_t id) const {
  const TypeRecord record = ids_.at(id);
  if (record.leaf != Leaf::kFunctionId && record.leaf != Leaf::kMethodId) damaged("an inlined function has no name");
  ByteCursor cursor = record.cursor();
  const uint32_t owner = cursor.u32();
  cursor.skip(sizeof(uint32_t));  // its type
  if (owner == 0) return cursor.narrow_string();
  if (record.leaf == Leaf::kFunctionId)
    return fmt::format("{}::{}", with_plain_namespaces(scope_name(owner)), cursor.narrow_string());
  const TypeRecord owner_record = types_.at(owner);
  const std::optional<Aggregate> type = read_aggregate(owner_record.leaf, owner_record.cursor());
  return type ? fmt::format("{}::{}", type->name, cursor.narrow_string()) : cursor.narrow_string();
}

// A long text is stored as a list of leading parts and a last one.
std::string Types::scope_name(uint32_t id) const {
  const TypeRecord record = ids_.at(id);
  if (record.leaf != Leaf::kStringId) damaged("an inlined function's namespace has no name");
  ByteCursor cursor = record.cursor();
  std::string name;
  if (const uint32_t list_id = cursor.u32(); list_id != 0) {
    const TypeRecord list = ids_.at(list_id);
    ByteCursor parts = list.cursor();
    for (uint32_t count = parts.u32(); count > 0 && name.size() < kMaxScopeBytes; --count) {
      const TypeRecord part = ids_.at(parts.u32());
      ByteCursor text = part.cursor();
      text.skip(sizeof(uint32_t));
      name += text.narrow_string();
    }
  }
  return name + cursor.narrow_string();
}

}  // namespace etwlens::pdb
