#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "decoder/ipt/code/code_image.h"
#include "decoder/ipt/code/module.h"
#include "storage/artifacts/artifact.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::storage {

class ArtifactStore;

// For one request, which holds its images in memory.
constexpr uint64_t kMaxIptImageBytes = uint64_t{1} << 30;

// As a Symbolizer wants it.
Module symbol_module(const ipt::Module& module);

// The images and names for the decodes of one request. Each image is read once. Any thread may call.
class IptImages {
 public:
  // Both must outlive it.
  IptImages(SymbolLibrary& library, const Progress& progress, bool wait_for_downloads);

  // From the uploads or the symbol path. Null if neither has this build in a state that can be read.
  ipt::SharedImage find(const ipt::Module& module);
  // Throws unless the artifact is a PE image or flat code.
  ipt::SharedImage load(const ArtifactStore& artifacts, const Artifact& artifact);
  // Why find() gave null.
  SymbolFileStatus status(const ipt::Module& module);

  // `module` may be null.
  Frame frame(const ipt::Module* module, uint64_t address);
  std::shared_ptr<const symbols::ModuleSymbols> symbols_of(const ipt::Module& module);

 private:
  struct Sought {
    ipt::SharedImage image;
    std::optional<SymbolFileStatus> status;  // once it is known
  };

  // Both are called under the mutex.
  Sought& seek(const ipt::Module& module);
  void count(uint64_t bytes);

  std::mutex mutex_;
  Symbolizer symbolizer_;
  std::map<std::pair<std::string, std::string>, Sought> sought_;  // by name and key
  uint64_t bytes_ = 0;
};

}  // namespace etwlens::storage
