#include "storage/queries/ipt/images.h"

#include <fmt/core.h>

#include "storage/artifacts/artifact_store.h"

namespace etwlens::storage {

Module symbol_module(const ipt::Module& module) {
  return {.base = module.base,
          .size = module.size,
          .name = module.name,
          .key = module.key,
          .pdb = module.pdb,
          .pdb_key = module.pdb_key};
}

IptImages::IptImages(SymbolLibrary& library, const Progress& progress, bool wait_for_downloads)
    : symbolizer_(library, progress) {
  if (wait_for_downloads) symbolizer_.wait_for_downloads();
}

ipt::SharedImage IptImages::find(const ipt::Module& module) {
  const std::scoped_lock lock(mutex_);
  return seek(module).image;
}

IptImages::Sought& IptImages::seek(const ipt::Module& module) {
  auto identity = std::pair(module.name, module.key);
  if (const auto known = sought_.find(identity); known != sought_.end()) return known->second;
  Sought sought;
  if (std::shared_ptr<const ByteBuffer> file = symbolizer_.image(symbol_module(module))) {
    count(file->size());
    try {
      sought.image = std::make_shared<ipt::CodeImage>(std::move(file), ipt::CodeImage::Format::kPe);
    } catch (const Error& error) {
      sought.status = {.state = SymbolFileStatus::State::kRefused, .detail = error.detail(), .remedy = error.remedy()};
    }
  }
  return sought_[std::move(identity)] = std::move(sought);
}

ipt::SharedImage IptImages::load(const ArtifactStore& artifacts, const Artifact& artifact) {
  if (artifact.kind != ArtifactKind::kImage && artifact.kind != ArtifactKind::kCode) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("The artifact {} is not code.", artifact.name),
                "Name a PE image, or flat code that was uploaded with kind=code.");
  }
  const std::scoped_lock lock(mutex_);
  count(artifact.bytes);
  using Format = ipt::CodeImage::Format;
  const Format format = artifact.kind == ArtifactKind::kImage ? Format::kPe : Format::kFlat;
  return std::make_shared<ipt::CodeImage>(artifacts.read(artifact), format);
}

SymbolFileStatus IptImages::status(const ipt::Module& module) {
  const std::scoped_lock lock(mutex_);
  std::optional<SymbolFileStatus>& status = seek(module).status;
  if (!status) status = symbolizer_.image_status(symbol_module(module));
  return *status;
}

Frame IptImages::frame(const ipt::Module* module, uint64_t address) {
  if (module == nullptr) return {address, nullptr};
  const Module named = symbol_module(*module);
  const std::scoped_lock lock(mutex_);
  return symbolizer_.frame(&named, address);
}

std::shared_ptr<const symbols::ModuleSymbols> IptImages::symbols_of(const ipt::Module& module) {
  const std::scoped_lock lock(mutex_);
  return symbolizer_.module_symbols(symbol_module(module));
}

void IptImages::count(uint64_t bytes) {
  bytes_ += bytes;
  if (bytes_ <= kMaxIptImageBytes) return;
  throw Error(ErrorCode::kTooLarge,
              fmt::format("The images of one request may have at most {} MiB.", kMaxIptImageBytes >> 20),
              "Leave out the images that the path does not run through, or search fewer events.");
}

}  // namespace etwlens::storage
