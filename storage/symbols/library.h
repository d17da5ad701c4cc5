#pragma once

#include "storage/symbols/settings.h"

namespace etwlens::storage {

class ArtifactStore;

// Finds images and PDBs among the uploads and along the symbol path. Any thread may call.
class SymbolLibrary {
 public:
  // `uploads` must outlive it.
  explicit SymbolLibrary(SymbolSettings settings, const ArtifactStore* uploads = nullptr)
      : settings_(std::move(settings)), uploads_(uploads) {}

  const SymbolSettings& settings() const { return settings_; }
  const ArtifactStore* uploads() const { return uploads_; }

 private:
  SymbolSettings settings_;
  const ArtifactStore* uploads_;
};

}  // namespace etwlens::storage
