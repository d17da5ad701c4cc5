#pragma once

#include <map>

#include "decoder/pdb/address_map.h"

namespace etwlens::pdb {

struct FileLine {
  uint32_t file = 0;  // see LineTables::file_name
  uint32_t line = 0;
};

// With link-time code generation, a module may refer to a function by the id that another module gave it.
struct ForeignId {
  uint32_t module_name = 0;  // in the names stream
  uint32_t id = 0;
};

// The tables that follow a module's symbols. It borrows their bytes. Everything here throws Error(kUnreadable).
class LineTables {
 public:
  LineTables(Bytes subsections, const AddressMap& addresses);

  std::optional<FileLine> line_at(uint32_t rva) const;
  std::optional<FileLine> declaration_of(uint32_t inlinee) const;
  // Its offset in the names stream.
  uint32_t file_name(uint32_t file) const;

  // Nothing if `id` is an ordinary one.
  std::optional<ForeignId> foreign_id(uint32_t id) const;
  // The ordinary id for one that this module gave.
  std::optional<uint32_t> exported_id(uint32_t id) const;

 private:
  struct Table {
    RvaRange range;
    bool has_columns;
    Bytes blocks;
  };

  void add_table(ByteCursor cursor, const AddressMap& addresses);
  void add_inlinees(ByteCursor cursor);

  std::vector<Table> tables_;
  std::map<uint32_t, FileLine> inlinees_;
  Bytes files_;
  Bytes imported_ids_;
  Bytes exported_ids_;
};

}  // namespace etwlens::pdb
