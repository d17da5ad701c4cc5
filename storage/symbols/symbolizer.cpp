#include "storage/symbols/symbolizer.h"

#include "storage/artifacts/artifact_store.h"
#include "storage/symbols/library.h"

namespace etwlens::storage {

struct Symbolizer::State {
  std::optional<Artifact> upload_of(const Module& module) const {
    if (library.uploads() == nullptr || module.key.empty()) return std::nullopt;
    return library.uploads()->find_image(module.name, module.key);
  }

  SymbolLibrary& library;
  const ModuleTimeline* modules;
};

Symbolizer::Symbolizer(SymbolLibrary& library, const Progress& /*progress*/, const ModuleTimeline* modules)
    : state_(new State{library, modules}) {}

Symbolizer::~Symbolizer() = default;

Frame Symbolizer::frame(const Module* module, uint64_t address, AddressKind /*kind*/) {
  return {address, module};
}

Frame Symbolizer::frame(const Process* process, uint64_t address, Nanos ts, AddressKind kind) {
  return frame(state_->modules != nullptr ? state_->modules->at(process, address, ts) : nullptr, address, kind);
}

std::vector<Frame> Symbolizer::stack(const Process* process, std::span<const uint64_t> addresses, Nanos ts) {
  std::vector<Frame> frames;
  frames.reserve(addresses.size());
  for (size_t index = 0; index < addresses.size(); ++index) {
    frames.push_back(frame(process, addresses[index], ts, kind_in_stack(addresses, index)));
  }
  return frames;
}

std::shared_ptr<const symbols::ModuleSymbols> Symbolizer::module_symbols(const Module& /*module*/) {
  return nullptr;
}

std::shared_ptr<const ByteBuffer> Symbolizer::image(const Module& module) {
  const std::optional<Artifact> upload = state_->upload_of(module);
  return upload ? std::make_shared<ByteBuffer>(state_->library.uploads()->read(*upload)) : nullptr;
}

SymbolFileStatus Symbolizer::image_status(const Module& module) {
  return {.file = {SymbolFile::Kind::kImage, module.name, module.key},
          .state = state_->upload_of(module) ? SymbolFileStatus::State::kFound : SymbolFileStatus::State::kMissing};
}

SymbolFileStatus Symbolizer::pdb_status(const Module& module) {
  return {.file = {SymbolFile::Kind::kPdb, module.pdb, module.pdb_key}};
}

void Symbolizer::prefetch(const Module& /*module*/) {}

void Symbolizer::wait_for_downloads() {}

AddressKind kind_in_stack(std::span<const uint64_t> addresses, size_t index) {
  const bool was_running = index == 0 || (addresses[index - 1] >> 63 != 0 && addresses[index] >> 63 == 0);
  return was_running ? AddressKind::kInstruction : AddressKind::kReturn;
}

}  // namespace etwlens::storage
