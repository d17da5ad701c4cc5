#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "decoder/base/byte_source.h"
#include "decoder/base/progress.h"
#include "storage/os/file.h"
#include "storage/symbols/settings.h"
#include "storage/symbols/symbol_file.h"

namespace etwlens::storage {

// Throws kConflict for another build, and kUnreadable for what is no image or PDB.
void check_build(const ByteSource& content, const SymbolFile& file);

// Puts files that arrive from elsewhere into a store, but only whole, expanded and of the right build.
// Any thread may call.
class SymbolKeeper {
 public:
  using Sink = std::function<void(Bytes)>;
  // Passes a file to the sink, or returns false if there is none.
  using Supplier = std::function<bool(const Sink&)>;

  explicit SymbolKeeper(const SymbolSettings& settings) : settings_(settings) {}

  // Returns the file's path in `store`; or in our own cache, if `store` is empty or cannot be written.
  // Throws as check_build() does, kTooLarge, and what the supplier throws.
  std::optional<std::string> keep(const SymbolFile& file, const std::string& store, const Supplier& supply,
                                  Progress& progress);

 private:
  const SymbolSettings& settings_;
  std::mutex mutex_;  // keeps trimming away from a file that is being put in place
};

}  // namespace etwlens::storage
