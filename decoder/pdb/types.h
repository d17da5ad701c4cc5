#pragma once

#include "decoder/pdb/type_records.h"
#include "decoder/pdb/type_stream.h"
#include "decoder/symbols/symbol.h"

namespace etwlens::pdb {

// Layouts by name, and the names of inlined functions. Any thread may use it. It throws Error(kUnreadable).
class Types {
 public:
  explicit Types(const Msf& msf) : types_(msf, kTypeStream), ids_(msf, kIdStream) {}

  std::optional<symbols::Type> type(std::string_view name) const;
  std::optional<symbols::Field> field(std::string_view type_name, std::string_view path) const;
  // With its class or namespace.
  std::string function_name(uint32_t id) const;

 private:
  struct NameHash {
    uint32_t hash;
    uint32_t index;
  };
  struct Member {
    symbols::Field field;
    std::optional<Aggregate> aggregate;
  };

  std::vector<NameHash> hash_names() const;
  std::optional<Aggregate> definition(std::string_view name) const;
  std::vector<FieldListEntry> members_of(const Aggregate& aggregate) const;
  Member describe(const FieldListEntry& entry) const;
  std::string scope_name(uint32_t id) const;

  TypeStream types_;
  TypeStream ids_;
  Lazy<std::vector<NameHash>> names_;
};

}  // namespace etwlens::pdb
