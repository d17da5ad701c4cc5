#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "decoder/base/byte_source.h"
#include "decoder/symbols/symbol.h"

namespace etwlens::pe {
class PeFile;
}

namespace etwlens::symbols {

class ImageSymbols;
class PdbSymbols;

// The names in one module, from its PDB, its image's exports or both. Any number of threads may use it at once.
// A lookup that meets a damaged part of the PDB finds nothing there, and does not throw.
class ModuleSymbols {
 public:
  // Either may be null, and the caller has checked that they belong together. The image is not used afterwards. The PDB
  // is read piece by piece, from whichever thread asks. Throws Error(kUnreadable) if its headers cannot be read.
  ModuleSymbols(std::shared_ptr<const ByteSource> pdb, const pe::PeFile* image);
  ModuleSymbols(ModuleSymbols&&) noexcept;
  ModuleSymbols& operator=(ModuleSymbols&&) noexcept;
  ~ModuleSymbols();

  bool has_pdb() const { return pdb_ != nullptr; }
  // A rough figure for what it holds now. It grows with use, to some tens of megabytes for the largest PDBs.
  size_t memory_bytes() const;

  // Nothing if the address lies in no function that is known by name.
  std::optional<Function> function_at(uint32_t rva) const;
  // The same, with the source line and the functions inlined there.
  std::optional<Location> locate(uint32_t rva) const;

  // The code of every function of that name (overloads and static functions share one), in order of address. Inlined
  // copies are not included. Case matters only if some function has the name exactly.
  std::vector<RvaRange> ranges_of(std::string_view function) const;
  // A global variable, or else a public symbol or an export, such as "PsLoadedModuleList".
  std::optional<uint32_t> data_rva(std::string_view name) const;

  // Of several types with one name, the largest.
  std::optional<Type> type(std::string_view name) const;
  // `path` may lead through nested types, such as "Tcb.Header.Type". The offset counts from the start of `type_name`.
  std::optional<Field> field(std::string_view type_name, std::string_view path) const;

  std::optional<FrameData> frame_data(uint32_t rva) const;

 private:
  std::optional<Function> public_at(uint32_t rva) const;

  std::unique_ptr<const PdbSymbols> pdb_;
  std::unique_ptr<const ImageSymbols> image_;
};

}  // namespace etwlens::symbols
