#include "decoder/symbols/pdb_symbols.h"

#include <array>

#include <fmt/core.h>

#include "decoder/pe/pe_file.h"
#include "decoder/symbols/demangle.h"
#include "decoder/symbols/sorted.h"

namespace etwlens::symbols {
namespace {

using pdb::GlobalSymbol;

// Constants that a kernel's linker puts among the code: strings, numbers, tables of virtuals and type information.
bool names_a_constant(std::string_view mangled) {
  constexpr std::array<std::string_view, 7> kPrefixes = {"??_C@",   "??_7",   "??_8",  "??_R",
                                                         "__real@", "__xmm@", "__ymm@"};
  return std::ranges::any_of(kPrefixes, [mangled](std::string_view prefix) { return mangled.starts_with(prefix); });
}

// A word of the name that its mangled form must hold as well, so that few names need be demangled. May be empty.
std::string_view word_kept_by_mangling(std::string_view name) {
  const std::string_view word = name.substr(0, name.find_first_of(":<` "));
  return word.starts_with("operator") || word == "std" || word.starts_with('(') ? "" : word;
}

}  // namespace

PdbSymbols::Place PdbSymbols::place_of(std::optional<uint32_t> linked_rva) const {
  const pdb::Contribution* contribution = linked_rva ? file_.contribution_at(*linked_rva) : nullptr;
  if (contribution == nullptr) return {};
  Place place{*linked_rva, file_.module(contribution->module)};
  if (place.module) place.piece = place.module->piece_at(*linked_rva);
  return place;
}

Function PdbSymbols::in_image(Function linked, uint32_t rva) const {
  linked.piece = file_.addresses().image_piece(linked.piece, rva);
  linked.rva = file_.addresses().to_image(linked.rva).value_or(linked.piece.rva);
  return linked;
}

std::optional<Function> PdbSymbols::procedure_at(uint32_t rva) const {
  const Place place = place_of(file_.addresses().to_linked(rva));
  if (place.piece == nullptr) return std::nullopt;
  const pdb::Procedure& procedure = place.procedure();
  return in_image({procedure.name.empty() ? jump_name(procedure.jumps_to) : demangle(procedure.name), procedure.entry(),
                   place.piece->range},
                  rva);
}

// Debuggers call these jumps the incremental link table.
std::string PdbSymbols::jump_name(uint32_t linked_target) const {
  if (const Place target = place_of(linked_target); target.piece != nullptr) {
    return fmt::format("ILT({})", demangle(target.procedure().name));
  }
  const std::optional<pdb::PublicSymbol> symbol = public_code(linked_target);
  return symbol ? fmt::format("ILT({})", public_name(symbol->name)) : "ILT";
}

// A public symbol has no size, but it ends with its module's contribution at the latest.
std::optional<pdb::PublicSymbol> PdbSymbols::public_code(uint32_t linked_rva) const {
  const pdb::Contribution* contribution = file_.contribution_at(linked_rva);
  if (contribution == nullptr || !contribution->is_code) return std::nullopt;
  std::optional<pdb::PublicSymbol> symbol = file_.globals().public_at(linked_rva);
  if (!symbol || symbol->range.rva < contribution->range.rva || names_a_constant(symbol->name)) return std::nullopt;
  symbol->range.size =
      static_cast<uint32_t>(std::min(symbol->range.end(), contribution->range.end()) - symbol->range.rva);
  return symbol;
}

std::string PdbSymbols::public_name(std::string_view mangled) const {
  return file_.machine() == pe::kMachineX86 ? demangle_x86_public(mangled) : demangle(mangled);
}

std::optional<Function> PdbSymbols::public_at(uint32_t rva) const {
  const std::optional<uint32_t> linked = file_.addresses().to_linked(rva);
  const std::optional<pdb::PublicSymbol> symbol = linked ? public_code(*linked) : std::nullopt;
  if (!symbol) return std::nullopt;
  // If the symbol is a procedure's, its true end is known.
  const Place start = place_of(symbol->range.rva);
  if (start.piece != nullptr && !start.piece->range.contains(*linked)) return std::nullopt;
  return in_image({public_name(symbol->name), symbol->range.rva, symbol->range, Origin::kPublic}, rva);
}

SourceLine PdbSymbols::line_at(uint32_t rva) const {
  const Place place = place_of(file_.addresses().to_linked(rva));
  if (!place.module) return {};
  return file_.source_line(*place.module, place.module->lines().line_at(place.linked_rva));
}

std::vector<InlinedFunction> PdbSymbols::inlined_at(uint32_t rva) const {
  const Place place = place_of(file_.addresses().to_linked(rva));
  if (place.piece == nullptr) return {};
  std::vector<InlinedFunction> inlined;
  for (const pdb::InlineFrame& frame : place.module->inlined_at(*place.piece, place.linked_rva)) {
    inlined.push_back({file_.inlinee_name(*place.module, frame.inlinee), file_.source_line(*place.module, frame.line)});
  }
  std::ranges::reverse(inlined);
  return inlined;
}

std::optional<FrameData> PdbSymbols::frame_data(uint32_t rva) const {
  const std::optional<uint32_t> linked = file_.addresses().to_linked(rva);
  std::optional<FrameData> frame = linked ? file_.frame_data(*linked) : std::nullopt;
  if (!frame) return std::nullopt;
  const RvaRange piece = file_.addresses().image_piece(frame->code, rva);
  // The prolog is counted from the start of `code`, and moved code may begin part of the way through it.
  const uint32_t passed = file_.addresses().to_linked(piece.rva).value_or(*linked) - frame->code.rva;
  frame->prolog_size -= std::min(frame->prolog_size, passed);
  frame->code = piece;
  return frame;
}

void PdbSymbols::offer_procedures(std::string_view function, NameSearch<uint32_t>& search) const {
  bool is_indexed = false;
  file_.globals().visit_data_and_procedures([&](const GlobalSymbol& symbol) {
    if (symbol.kind != GlobalSymbol::Kind::kProcedure) return;
    is_indexed = true;
    const auto module = equals_ignoring_case(symbol.name, function) ? file_.module(symbol.module) : nullptr;
    if (!module) return;
    const pdb::Procedure* procedure = last_at_or_before(module->procedures(), symbol.record, &pdb::Procedure::record);
    if (procedure != nullptr && procedure->record == symbol.record) search.offer(symbol.name, procedure->entry());
  });
  // Stripping a PDB removes the index, but may leave the procedures.
  for (uint32_t number = 0; !is_indexed && number < file_.module_count(); ++number) {
    const std::shared_ptr<const pdb::Module> module = file_.module(number);
    if (!module) continue;
    for (const pdb::Procedure& procedure : module->procedures()) search.offer(procedure.name, procedure.entry());
  }
}

std::vector<uint32_t> PdbSymbols::entries_of(std::string_view function) const {
  NameSearch<uint32_t> search(function);
  offer_procedures(function, search);
  const std::string_view word = word_kept_by_mangling(function);
  file_.globals().visit_publics([&](const GlobalSymbol& symbol) {
    if (!contains_ignoring_case(symbol.name, word) && !word.empty()) return;
    search.offer(symbol.name == function ? std::string(function) : public_name(symbol.name), symbol.rva);
  });
  std::vector<uint32_t> entries = search.found();
  std::ranges::sort(entries);
  entries.erase(std::ranges::unique(entries).begin(), entries.end());
  return entries;
}

std::vector<RvaRange> PdbSymbols::ranges_of(std::string_view function) const {
  std::vector<RvaRange> ranges;
  const auto add = [&](RvaRange linked) {
    const std::vector<RvaRange> moved = file_.addresses().to_image(linked);
    ranges.insert(ranges.end(), moved.begin(), moved.end());
  };
  for (const uint32_t entry : entries_of(function)) {
    if (const Place place = place_of(entry); place.piece != nullptr && place.procedure().entry() == entry) {
      std::ranges::for_each(place.procedure().pieces, add);
    } else if (const std::optional<pdb::PublicSymbol> symbol = public_code(entry)) {
      add(symbol->range);
    }
  }
  std::ranges::sort(ranges, {}, &RvaRange::rva);
  return ranges;
}

std::optional<uint32_t> PdbSymbols::data_rva(std::string_view name) const {
  std::optional<uint32_t> linked;
  file_.globals().visit_data_and_procedures([&](const GlobalSymbol& symbol) {
    if (!linked && symbol.kind == GlobalSymbol::Kind::kData && symbol.name == name) linked = symbol.rva;
  });
  if (!linked) {
    const std::string_view word = word_kept_by_mangling(name);
    file_.globals().visit_publics([&](const GlobalSymbol& symbol) {
      if (linked || symbol.name.find(word) == std::string_view::npos) return;
      if (symbol.name == name || public_name(symbol.name) == name) linked = symbol.rva;
    });
  }
  return linked ? file_.addresses().to_image(*linked) : std::nullopt;
}

}  // namespace etwlens::symbols
