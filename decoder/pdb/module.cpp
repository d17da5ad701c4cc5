#include "decoder/pdb/module.h"

#include "decoder/symbols/sorted.h"

namespace etwlens::pdb {
namespace {

constexpr size_t kMaxInlineDepth = 256;
constexpr size_t kWordSize = sizeof(uint32_t);

bool is_procedure(SymbolKind kind) {
  return kind == SymbolKind::kGlobalProcedure || kind == SymbolKind::kLocalProcedure ||
         kind == SymbolKind::kGlobalProcedureWithId || kind == SymbolKind::kLocalProcedureWithId;
}

}  // namespace

Module::Module(const Stream& stream, const ModuleHeader& header, const AddressMap& addresses)
    : symbols_(stream.part(0, header.symbols_size)),
      subsections_(stream.part(uint64_t{header.symbols_size} + header.old_lines_size, header.lines_size)),
      lines_(subsections_, addresses) {
  ByteCursor cursor(symbols_, kPdbSubject);
  if (cursor.at_end()) return;
  cursor.skip(sizeof(kModuleSignature));
  std::vector<Record> split_off;
  while (cursor.remaining() >= Record::kHeadSize) {
    const auto offset = static_cast<uint32_t>(cursor.offset());
    const Record record = read_record(cursor);
    if (is_procedure(record.symbol())) add_procedure(record, offset, addresses);
    if (record.symbol() == SymbolKind::kThunk) add_thunk(record, offset, addresses);
    if (record.symbol() == SymbolKind::kTrampoline) add_trampoline(record, offset, addresses);
    if (record.symbol() == SymbolKind::kSplitOffCode) split_off.push_back(record);
  }
  for (uint32_t index = 0; index < procedures_.size(); ++index)
    pieces_.push_back({procedures_[index].pieces[0], index});
  symbols::sort_by_range(pieces_);
  add_split_off_code(split_off, addresses);
}

void Module::add_procedure(const Record& record, uint32_t offset, const AddressMap& addresses) {
  ByteCursor cursor = record.cursor();
  cursor.skip(kWordSize);  // parent
  const uint32_t last_record = cursor.u32();
  cursor.skip(kWordSize);  // next
  const uint32_t size = cursor.u32();
  cursor.skip(3 * kWordSize);  // the prolog's end, the epilog's start, and the type
  const uint32_t start = cursor.u32();
  const std::optional<uint32_t> rva = addresses.rva_of(cursor.u16(), start);
  cursor.skip(1);  // flags
  if (rva) procedures_.push_back({read_name(cursor), {{*rva, size}}, offset, last_record});
}

void Module::add_thunk(const Record& record, uint32_t offset, const AddressMap& addresses) {
  ByteCursor cursor = record.cursor();
  cursor.skip(3 * kWordSize);  // parent, end and next
  const uint32_t start = cursor.u32();
  const std::optional<uint32_t> rva = addresses.rva_of(cursor.u16(), start);
  const uint32_t size = cursor.u16();
  cursor.skip(1);  // its kind
  if (rva) procedures_.push_back({read_name(cursor), {{*rva, size}}, offset, offset});
}

void Module::add_trampoline(const Record& record, uint32_t offset, const AddressMap& addresses) {
  ByteCursor cursor = record.cursor();
  cursor.skip(sizeof(uint16_t));  // its kind
  const uint32_t size = cursor.u16();
  const uint32_t start = cursor.u32();
  const uint32_t target_start = cursor.u32();
  const std::optional<uint32_t> rva = addresses.rva_of(cursor.u16(), start);
  const std::optional<uint32_t> target = addresses.rva_of(cursor.u16(), target_start);
  if (rva && target) procedures_.push_back({{}, {{*rva, size}}, offset, offset, *target});
}

void Module::add_split_off_code(const std::vector<Record>& records, const AddressMap& addresses) {
  std::vector<Piece> added;
  for (const Record& record : records) {
    ByteCursor cursor = record.cursor();
    cursor.skip(2 * kWordSize);  // parent and end
    const uint32_t size = cursor.u32();
    cursor.skip(kWordSize);  // flags
    const uint32_t start = cursor.u32();
    const uint32_t owner_start = cursor.u32();
    const std::optional<uint32_t> rva = addresses.rva_of(cursor.u16(), start);
    const std::optional<uint32_t> owner_rva = addresses.rva_of(cursor.u16(), owner_start);
    const Piece* owner = owner_rva ? piece_at(*owner_rva) : nullptr;
    if (!rva || owner == nullptr) continue;
    std::vector<RvaRange>& pieces = procedures_[owner->procedure].pieces;
    added.push_back({{*rva, size}, owner->procedure, static_cast<uint32_t>(pieces.size())});
    pieces.push_back({*rva, size});
  }
  pieces_.insert(pieces_.end(), added.begin(), added.end());
  symbols::sort_by_range(pieces_);
}

const Module::Piece* Module::piece_at(uint32_t rva) const {
  return symbols::find_by_range(pieces_, rva);
}

std::vector<InlineFrame> Module::inlined_at(const Piece& piece, uint32_t rva) const {
  const Procedure& procedure = procedures_[piece.procedure];
  const CodePlace place{piece.number, rva - piece.range.rva};
  std::vector<InlineFrame> frames;
  size_t depth = 0;
  ByteCursor cursor(symbols_, kPdbSubject);
  cursor.seek(procedure.record);
  while (cursor.offset() < procedure.last_record && frames.size() < kMaxInlineDepth) {
    const Record record = read_record(cursor);
    if (record.symbol() == SymbolKind::kInlineSiteEnd) {
      if (depth == frames.size()) break;  // the innermost site that covers the address has ended
      --depth;
    } else if (record.symbol() == SymbolKind::kInlineSite || record.symbol() == SymbolKind::kCountedInlineSite) {
      if (depth++ != frames.size()) continue;  // it lies within a site that does not
      ByteCursor site = record.cursor();
      site.skip(2 * kWordSize);  // parent and end
      const uint32_t inlinee = site.u32();
      if (record.symbol() == SymbolKind::kCountedInlineSite) site.skip(kWordSize);
      if (const auto line = find_inlined_line(site.rest(), place)) frames.push_back(inline_frame(inlinee, *line));
    }
  }
  return frames;
}

InlineFrame Module::inline_frame(uint32_t inlinee, const InlinedLine& line) const {
  const std::optional<FileLine> declared = lines_.declaration_of(inlinee);
  if (!declared || declared->line + line.lines_down <= 0) return {inlinee, std::nullopt};
  return {inlinee,
          FileLine{line.file.value_or(declared->file), static_cast<uint32_t>(declared->line + line.lines_down)}};
}

}  // namespace etwlens::pdb
