#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "decoder/base/progress.h"
#include "storage/queries/state_lists.h"
#include "storage/symbols/symbol_file.h"

namespace etwlens::storage {

class SymbolLibrary;
class TraceReader;

enum class NameSource : uint8_t { kPdb, kExports, kNone };

// One build of a module, however often it was loaded.
struct ModuleSymbolState {
  NameSource names() const;

  const Module* module = nullptr;  // its first load
  size_t loads = 0;
  SymbolFileStatus image;
  SymbolFileStatus pdb;
};

// By name. It starts no download.
std::vector<ModuleSymbolState> module_symbol_states(TraceReader& reader, const StateFilter& filter);

// A load of each build.
std::vector<Module> distinct_modules(const TraceReader& reader, const StateFilter& filter);
// Fetches the PDB of each, or else its image, and waits for all. With `all_images`, every image too.
void fetch_module_symbols(SymbolLibrary& library, std::span<const Module> modules, bool all_images, Progress& progress);

}  // namespace etwlens::storage
