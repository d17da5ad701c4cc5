#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "storage/symbols/symbol_file.h"

namespace etwlens::symbols {
class ModuleSymbols;
}

namespace etwlens::storage {

constexpr size_t kMaxOpenSymbolFiles = 256;  // each PDB holds a file handle
constexpr uint64_t kMaxOpenSymbolBytes = uint64_t{512} << 20;

// The PDBs and export tables that were used last, within a bound on their number and memory. One that is dropped lives
// on while a request holds it. Any thread may call.
class OpenSymbols {
 public:
  explicit OpenSymbols(uint64_t max_bytes = kMaxOpenSymbolBytes) : max_bytes_(max_bytes) {}

  // Throws if the file is damaged, or no longer of that build.
  std::shared_ptr<const symbols::ModuleSymbols> open(const SymbolFile& file, const std::string& path);

 private:
  struct Entry {
    std::string path;
    std::string key;
    std::shared_ptr<const symbols::ModuleSymbols> names;
  };

  std::shared_ptr<const symbols::ModuleSymbols> reuse(const std::string& path, const std::string& key);
  void drop_surplus();

  uint64_t max_bytes_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // the latest first
};

}  // namespace etwlens::storage
