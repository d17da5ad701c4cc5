#pragma once

#include <string>
#include <vector>

#include "storage/symbols/keeper.h"
#include "storage/symbols/server_retries.h"
#include "storage/symbols/store_layout.h"
#include "storage/symbols/symbol_path.h"

namespace etwlens::storage {

struct FoundSymbolFile {
  bool is_found() const { return status.state == SymbolFileStatus::State::kFound; }

  SymbolFileStatus status;
  std::string path;  // on this machine
};

// Walks our own cache and the symbol path. A file counts only if its content has the key. Any thread may call.
class SymbolSearch {
 public:
  // `settings` must outlive it. Throws kInvalidArgument for a faulty path.
  explicit SymbolSearch(const SymbolSettings& settings);

  const std::vector<SymbolPlace>& places() const { return places_; }

  // Only at plain files on this machine, `local_paths` among them. Gives kNotFetched if fetch() has more to try.
  FoundSymbolFile look(const SymbolFile& file, const std::vector<std::string>& local_paths);
  // Also on servers and shares, and in cabinets. Throws only if it is cancelled.
  FoundSymbolFile fetch(const SymbolFile& file, Progress& progress);
  void forget_outages() { retries_.forget_outages(); }

 private:
  class Walk;

  const SymbolSettings& settings_;
  std::vector<SymbolPlace> places_;
  CaselessFinder finder_;
  SymbolKeeper keeper_;
  ServerRetries retries_;
};

}  // namespace etwlens::storage
