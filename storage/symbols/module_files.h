#pragma once

#include <memory>

#include "decoder/base/bytes.h"
#include "storage/state/modules.h"
#include "storage/symbols/fetcher.h"
#include "storage/symbols/library.h"

namespace etwlens::storage {

// Works out which image and which PDB a module needs, and finds them. Without a Patience it starts no download.
class ModuleFiles {
 public:
  ModuleFiles(SymbolLibrary& library, const Module& module, Patience* patience, const Progress& progress)
      : library_(library), module_(module), patience_(patience), progress_(progress) {}

  FoundSymbolFile image() const;
  // The image names the PDB if the trace does not.
  FoundSymbolFile pdb() const;

  // Both give null if the file was not found; or is damaged, which they note in its status.
  std::shared_ptr<const symbols::ModuleSymbols> open(FoundSymbolFile& found) const;
  static std::shared_ptr<const ByteBuffer> read_image(FoundSymbolFile& found);

 private:
  FoundSymbolFile find_pdb(const SymbolFile& file, const std::string& built_at) const;
  std::vector<std::string> local_paths(std::initializer_list<std::string> recorded) const;

  SymbolLibrary& library_;
  const Module& module_;
  Patience* patience_;
  const Progress& progress_;
};

}  // namespace etwlens::storage
