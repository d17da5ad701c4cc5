#include "decoder/pdb/line_tables.h"

#include "decoder/pdb/codeview.h"
#include "decoder/symbols/sorted.h"

namespace etwlens::pdb {
namespace {

constexpr uint32_t kLineNumberMask = 0xFF'FFFF;

// Compilers give these two numbers to code that a debugger should step through.
bool is_real_line(uint32_t line) {
  return line != 0 && line != 0xFE'EFEE && line != 0xF0'0F00;
}

}  // namespace

LineTables::LineTables(Bytes subsections, const AddressMap& addresses) {
  for (ByteCursor cursor(subsections, kPdbSubject); !cursor.at_end();) {
    const auto kind = cursor.read<Subsection>();
    const Bytes body = cursor.take(cursor.u32());
    cursor.seek(std::min(align_up(cursor.offset(), sizeof(uint32_t)), subsections.size()));
    if (kind == Subsection::kLines) add_table({body, kPdbSubject}, addresses);
    if (kind == Subsection::kInlinees) add_inlinees({body, kPdbSubject});
    if (kind == Subsection::kFiles) files_ = body;
    if (kind == Subsection::kImportedIds) imported_ids_ = body;
    if (kind == Subsection::kExportedIds) exported_ids_ = body;
  }
  symbols::sort_by_range(tables_);
}

void LineTables::add_table(ByteCursor cursor, const AddressMap& addresses) {
  const uint32_t offset = cursor.u32();
  const std::optional<uint32_t> rva = addresses.rva_of(cursor.u16(), offset);
  const bool has_columns = cursor.u16() % 2 != 0;
  if (rva) tables_.push_back({{*rva, cursor.u32()}, has_columns, cursor.rest()});
}

void LineTables::add_inlinees(ByteCursor cursor) {
  const bool lists_more_files = cursor.u32() != 0;
  while (!cursor.at_end()) {
    const uint32_t inlinee = cursor.u32();
    inlinees_.emplace(inlinee, cursor.read<FileLine>());
    if (lists_more_files) cursor.skip(uint64_t{cursor.u32()} * sizeof(uint32_t));
  }
}

std::optional<FileLine> LineTables::line_at(uint32_t rva) const {
  const Table* table = symbols::find_by_range(tables_, rva);
  if (table == nullptr) return std::nullopt;
  FileLine best;
  uint32_t best_offset = 0;
  // A block holds the lines of one file, so blocks can interleave.
  for (ByteCursor cursor(table->blocks, kPdbSubject); !cursor.at_end();) {
    const uint32_t file = cursor.u32();
    const uint32_t count = cursor.u32();
    cursor.skip(sizeof(uint32_t));  // the block's size
    for (uint32_t index = 0; index < count; ++index) {
      const uint32_t offset = cursor.u32();
      const uint32_t line = cursor.u32() & kLineNumberMask;
      if (offset < best_offset || offset > rva - table->range.rva) continue;
      best = {file, line};
      best_offset = offset;
    }
    if (table->has_columns) cursor.skip(uint64_t{count} * sizeof(uint32_t));
  }
  return is_real_line(best.line) ? std::optional(best) : std::nullopt;
}

std::optional<FileLine> LineTables::declaration_of(uint32_t inlinee) const {
  const auto found = inlinees_.find(inlinee);
  return found != inlinees_.end() ? std::optional(found->second) : std::nullopt;
}

uint32_t LineTables::file_name(uint32_t file) const {
  ByteCursor cursor(files_, kPdbSubject);
  cursor.seek(file);
  return cursor.u32();
}

std::optional<ForeignId> LineTables::foreign_id(uint32_t id) const {
  // One bit marks it, 11 choose a module's list, and 20 an entry of that list.
  if (id >> 31 == 0) return std::nullopt;
  ByteCursor cursor(imported_ids_, kPdbSubject);
  for (uint32_t list = id >> 20 & 0x7FF;; --list) {
    const uint32_t module_name = cursor.u32();
    ByteCursor ids(cursor.take(uint64_t{cursor.u32()} * sizeof(uint32_t)), kPdbSubject);
    if (list != 0) continue;
    ids.seek((id & 0xF'FFFF) * sizeof(uint32_t));
    return ForeignId{module_name, ids.u32()};
  }
}

std::optional<uint32_t> LineTables::exported_id(uint32_t id) const {
  for (ByteCursor cursor(exported_ids_, kPdbSubject); !cursor.at_end();) {
    const uint32_t own = cursor.u32();
    const uint32_t ordinary = cursor.u32();
    if (own == id) return ordinary;
  }
  return std::nullopt;
}

}  // namespace etwlens::pdb
