#pragma once

#include <string>
#include <vector>

#include "decoder/base/bytes.h"
#include "decoder/base/guid.h"
#include "decoder/pe/dynamic_relocations.h"
#include "decoder/pe/exports.h"
#include "decoder/pe/function_table.h"

namespace etwlens::writers {

// An image with one section of code.
struct PeSpec {
  static constexpr uint32_t kCodeRva = 0x1000;

  // In the import address table, where a closing zero follows each import.
  static constexpr uint32_t slot_index(uint32_t import) { return 2 * import; }

  ByteBuffer code;
  uint64_t preferred_base = 0x140000000;
  uint32_t timestamp = 0;
  bool is_64_bit = true;
  std::string pdb;  // if empty, the image names none
  Guid pdb_guid;
  uint32_t pdb_age = 1;
  std::vector<pe::Export> exports;  // they are numbered from 1, whatever their `ordinal`
  std::vector<pe::ExportReference> imports;
  std::vector<pe::DynamicSite> sites;
  std::vector<pe::FunctionTableRow> function_table;  // in order; their unwind information lies in `code`
};

ByteBuffer write_pe(const PeSpec& spec);

}  // namespace etwlens::writers
