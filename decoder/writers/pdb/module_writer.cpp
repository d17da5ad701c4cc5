#include "decoder/writers/pdb/module_writer.h"

#include "decoder/pdb/layout.h"

namespace etwlens::writers {
namespace {

using pdb::SymbolKind;

void write_subsection(ByteWriter& out, pdb::Subsection kind, const ByteWriter& body) {
  out.write(kind).u32(size32(body)).bytes(body.view());
}

void write_annotation(ByteWriter& out, pdb::Annotation annotation, uint32_t operand) {
  out.u8(static_cast<uint8_t>(annotation));
  // High byte first, with its top bits giving the length.
  const int size = operand < 0x80 ? 1 : operand < 0x4000 ? 2 : 4;
  const uint32_t marked = operand | (size == 1 ? 0 : size == 2 ? 0x8000 : 0xC000'0000);
  for (int index = size - 1; index >= 0; --index) out.u8(static_cast<uint8_t>(marked >> 8 * index));
}

}  // namespace

PdbModuleWriter::PdbModuleWriter(PdbNames& names, PdbTypeTable& ids, uint32_t function_type)
    : names_(names), ids_(ids), function_type_(function_type) {
  symbols_.u32(pdb::kModuleSignature);
  inlinees_.u32(0);  // the form that lists one file for each
}

uint32_t PdbModuleWriter::add(const PdbFunction& function) {
  const uint32_t start = function.rva - kPdbSectionRva;
  ByteWriter body;
  body.u32(0).u32(function.size).u32(0).u32(function.size).u32(function_type_);
  body.u32(start).u16(kPdbSection).u8(0).narrow_string(function.name);
  const uint32_t procedure = open_scope(SymbolKind::kGlobalProcedure, 0, body);
  for (const PdbInline& site : function.inlines) add_inline(site, procedure);
  close_scope(procedure, SymbolKind::kEnd);
  for (const symbols::RvaRange& piece : function.split_off) {
    ByteWriter place;
    place.u32(piece.size).u32(0).u32(piece.rva - kPdbSectionRva).u32(start).u16(kPdbSection).u16(kPdbSection);
    close_scope(open_scope(SymbolKind::kSplitOffCode, 0, place), SymbolKind::kEnd);
  }
  for (const PdbThunk& thunk : function.thunks) add_thunk(thunk, start);
  if (!function.lines.empty()) add_lines(function);
  return procedure;
}

uint32_t PdbModuleWriter::open_scope(SymbolKind kind, uint32_t parent, const ByteWriter& rest) {
  const uint32_t scope = size32(symbols_);
  write_symbol_record(symbols_, kind, ByteWriter().u32(parent).u32(0).bytes(rest.view()));
  return scope;
}

void PdbModuleWriter::close_scope(uint32_t scope, SymbolKind kind) {
  constexpr size_t kEndField = 8;
  symbols_.patch(scope + kEndField, size32(symbols_));
  write_symbol_record(symbols_, kind, {});
}

void PdbModuleWriter::add_inline(const PdbInline& site, uint32_t parent) {
  const uint32_t id =
      ids_.add(pdb::Leaf::kFunctionId, ByteWriter().u32(0).u32(function_type_).narrow_string(site.name));
  inlinees_.u32(id).u32(file_id(site.file)).u32(site.line);
  ByteWriter body;
  write_annotation(body.u32(id), pdb::Annotation::kAddOffset, site.offset);
  write_annotation(body, pdb::Annotation::kLength, site.size);
  const uint32_t scope = open_scope(SymbolKind::kInlineSite, parent, body);
  for (const PdbInline& inner : site.inlines) add_inline(inner, scope);
  close_scope(scope, SymbolKind::kInlineSiteEnd);
}

void PdbModuleWriter::add_thunk(const PdbThunk& thunk, uint32_t target) {
  const uint32_t start = thunk.rva - kPdbSectionRva;
  ByteWriter body;
  if (thunk.name.empty()) {
    body.u16(0).u16(thunk.size).u32(start).u32(target).u16(kPdbSection).u16(kPdbSection);
    write_symbol_record(symbols_, SymbolKind::kTrampoline, body);
  } else {
    body.u32(0).u32(start).u16(kPdbSection).u16(thunk.size).u8(0).narrow_string(thunk.name);
    close_scope(open_scope(SymbolKind::kThunk, 0, body), SymbolKind::kEnd);
  }
}

void PdbModuleWriter::add_lines(const PdbFunction& function) {
  constexpr uint32_t kIsStatement = 0x8000'0000;
  constexpr uint32_t kBlockHeadSize = 12;
  constexpr uint32_t kLineSize = 8;
  ByteWriter table;
  table.u32(function.rva - kPdbSectionRva).u16(kPdbSection).u16(0).u32(function.size);
  table.u32(file_id(function.file))
      .u32(size32(function.lines))
      .u32(kBlockHeadSize + size32(function.lines) * kLineSize);
  for (const PdbLine& line : function.lines) table.u32(line.offset).u32(line.line | kIsStatement);
  write_subsection(lines_, pdb::Subsection::kLines, table);
}

uint32_t PdbModuleWriter::file_id(const std::string& file) {
  const auto [entry, is_new] = file_ids_.emplace(file, size32(files_));
  if (is_new) files_.u32(names_.add(file)).u32(0);  // with no checksum
  return entry->second;
}

ByteBuffer PdbModuleWriter::subsections() const {
  ByteWriter out;
  write_subsection(out, pdb::Subsection::kFiles, files_);
  write_subsection(out, pdb::Subsection::kInlinees, inlinees_);
  return out.bytes(lines_.view()).take();
}

}  // namespace etwlens::writers
