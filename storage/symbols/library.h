#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "decoder/base/progress.h"
#include "storage/symbols/settings.h"
#include "storage/symbols/symbol_file.h"

namespace etwlens::symbols {
class ModuleSymbols;
}

namespace etwlens::storage {

class ArtifactStore;
struct FoundSymbolFile;
struct Patience;
struct SymbolPlace;

// Finds images and PDBs among the uploads and along the symbol path, and keeps those in use open. Any thread may call.
// For names, use a Symbolizer.
class SymbolLibrary {
 public:
  // `uploads` must outlive it. Throws kInvalidArgument for a faulty path.
  explicit SymbolLibrary(SymbolSettings settings, const ArtifactStore* uploads = nullptr);
  ~SymbolLibrary();

  // This library; or, for a trace that brought images, one that finds those first. It lives as long as this one.
  SymbolLibrary& for_trace(const std::string& trace_path);

  const SymbolSettings& settings() const { return settings_; }
  const std::vector<SymbolPlace>& places() const;

  // Also tries `local_paths`. What is not on this machine is fetched only if there is a Patience, even a spent one.
  FoundSymbolFile find(const SymbolFile& file, const std::vector<std::string>& local_paths, Patience* patience,
                       const Progress& progress);
  // The names in a PDB or an image that was found. Throws if the file is damaged.
  std::shared_ptr<const symbols::ModuleSymbols> open(const FoundSymbolFile& found);
  // Lets the next search ask the servers again.
  void forget_failures();

 private:
  struct Parts;

  SymbolLibrary(const SymbolLibrary& shared, std::string own_images);

  SymbolSettings settings_;
  const ArtifactStore* uploads_;
  std::shared_ptr<Parts> parts_;
  std::string own_images_;  // a trace's folder, or empty
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<SymbolLibrary>> for_traces_;  // by that folder
};

}  // namespace etwlens::storage
