#pragma once

#include "decoder/pdb/pdb_file.h"
#include "decoder/symbols/name_search.h"

namespace etwlens::symbols {

// Lookups in a PDB, by the image's addresses and by demangled names. They throw Error(kUnreadable) at damage.
class PdbSymbols {
 public:
  explicit PdbSymbols(std::shared_ptr<const ByteSource> file) : file_(std::move(file)) {}

  size_t memory_bytes() const { return file_.memory_bytes(); }
  const pdb::Types& types() const { return file_.types(); }

  std::optional<Function> procedure_at(uint32_t rva) const;
  std::optional<Function> public_at(uint32_t rva) const;
  SourceLine line_at(uint32_t rva) const;
  // Innermost first.
  std::vector<InlinedFunction> inlined_at(uint32_t rva) const;
  std::optional<FrameData> frame_data(uint32_t rva) const;

  // In order of address.
  std::vector<RvaRange> ranges_of(std::string_view function) const;
  std::optional<uint32_t> data_rva(std::string_view name) const;

 private:
  // An address, and what the module that holds it knows there.
  struct Place {
    uint32_t linked_rva = 0;
    std::shared_ptr<const pdb::Module> module;
    const pdb::Module::Piece* piece = nullptr;

    const pdb::Procedure& procedure() const { return module->procedures()[piece->procedure]; }
  };

  Place place_of(std::optional<uint32_t> linked_rva) const;
  std::optional<pdb::PublicSymbol> public_code(uint32_t linked_rva) const;
  std::string public_name(std::string_view mangled) const;
  std::string jump_name(uint32_t linked_target) const;
  Function in_image(Function linked, uint32_t rva) const;
  void offer_procedures(std::string_view function, NameSearch<uint32_t>& search) const;
  std::vector<uint32_t> entries_of(std::string_view function) const;

  pdb::PdbFile file_;
};

}  // namespace etwlens::symbols
