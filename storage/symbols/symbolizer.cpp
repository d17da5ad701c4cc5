#include "storage/symbols/symbolizer.h"

#include <unordered_map>

#include "decoder/symbols/module_symbols.h"
#include "storage/symbols/module_files.h"

namespace etwlens::storage {
namespace {

constexpr size_t kMaxRememberedAddresses = 1 << 18;

bool has_any_key(const Module& module) {
  return !module.key.empty() || !module.pdb_key.empty();
}

}  // namespace

struct Symbolizer::State {
  // What one request has learnt about one build of a module.
  struct KnownBuild {
    bool is_prefetched = false;
    bool is_looked_up = false;
    std::shared_ptr<const symbols::ModuleSymbols> names;
    std::unordered_map<uint32_t, std::optional<symbols::Location>> locations;  // by RVA
  };

  ModuleFiles files(const Module& module, Patience* spent) const { return {library, module, spent, progress}; }

  KnownBuild& build_of(const Module& module) {
    build_id.assign(module.key).append(1, '/').append(module.pdb_key).append(1, '/').append(module.name);
    return builds[build_id];
  }

  KnownBuild& looked_up(const Module& module) {
    KnownBuild& build = build_of(module);
    if (build.is_looked_up) return build;
    FoundSymbolFile pdb = files(module, &patience).pdb();
    build.names = files(module, nullptr).open(pdb);
    if (!build.names) {
      // Exports are not worth a download while the PDB is on its way.
      const bool is_coming = pdb.status.state == SymbolFileStatus::State::kFetching;
      FoundSymbolFile image = files(module, is_coming ? nullptr : &patience).image();
      build.names = files(module, nullptr).open(image);
    }
    build.is_looked_up = true;
    return build;
  }

  const std::optional<symbols::Location>& locate(KnownBuild& build, uint32_t rva) {
    if (const auto known = build.locations.find(rva); known != build.locations.end()) return known->second;
    if (++remembered_addresses > kMaxRememberedAddresses) {
      for (auto& [id, each] : builds) each.locations.clear();
      remembered_addresses = 1;
    }
    return build.locations[rva] = build.names->locate(rva);
  }

  SymbolLibrary& library;
  const Progress& progress;
  const ModuleTimeline* modules;
  Patience patience;
  std::unordered_map<std::string, KnownBuild> builds;
  std::string build_id;  // kept, so that a look-up allocates nothing
  size_t remembered_addresses = 0;
};

Symbolizer::Symbolizer(SymbolLibrary& library, const Progress& progress, const ModuleTimeline* modules)
    : state_(std::make_unique<State>(State{library, progress, modules, {library.settings().patience}})) {}

Symbolizer::~Symbolizer() = default;

Frame Symbolizer::frame(const Module* module, uint64_t address, AddressKind kind) {
  Frame named(address, module);
  if (module == nullptr || !has_any_key(*module) || named.offset > UINT32_MAX) return named;
  State::KnownBuild& build = state_->looked_up(*module);
  if (!build.names) return named;
  const uint32_t step_back = kind == AddressKind::kReturn && named.offset != 0 ? 1 : 0;
  const std::optional<symbols::Location>& location =
      state_->locate(build, static_cast<uint32_t>(named.offset) - step_back);
  if (!location) return named;
  named.function = location->function.name;
  named.function_rva = location->function.rva;
  named.file = location->source.file;
  named.line = location->source.line;
  named.inlined.reserve(location->inlined.size());
  for (const symbols::InlinedFunction& call : location->inlined) {
    named.inlined.push_back({call.name, call.source.file, call.source.line});
  }
  return named;
}

Frame Symbolizer::frame(const Process* process, uint64_t address, Nanos ts, AddressKind kind) {
  return frame(state_->modules != nullptr ? state_->modules->at(process, address, ts) : nullptr, address, kind);
}

std::vector<Frame> Symbolizer::stack(const Process* process, std::span<const uint64_t> addresses, Nanos ts) {
  std::vector<const Module*> modules(addresses.size());
  for (size_t index = 0; index < addresses.size() && state_->modules != nullptr; ++index) {
    modules[index] = state_->modules->at(process, addresses[index], ts);
    if (modules[index] != nullptr && (index == 0 || modules[index] != modules[index - 1])) prefetch(*modules[index]);
  }
  std::vector<Frame> frames;
  frames.reserve(addresses.size());
  for (size_t index = 0; index < addresses.size(); ++index) {
    frames.push_back(frame(modules[index], addresses[index], kind_in_stack(addresses, index)));
  }
  return frames;
}

std::shared_ptr<const symbols::ModuleSymbols> Symbolizer::module_symbols(const Module& module) {
  return has_any_key(module) ? state_->looked_up(module).names : nullptr;
}

std::shared_ptr<const ByteBuffer> Symbolizer::image(const Module& module) {
  FoundSymbolFile found = state_->files(module, &state_->patience).image();
  return ModuleFiles::read_image(found);
}

SymbolFileStatus Symbolizer::image_status(const Module& module) {
  const ModuleFiles files = state_->files(module, nullptr);
  FoundSymbolFile found = files.image();
  files.open(found);
  return std::move(found.status);
}

SymbolFileStatus Symbolizer::pdb_status(const Module& module) {
  const ModuleFiles files = state_->files(module, nullptr);
  FoundSymbolFile found = files.pdb();
  files.open(found);
  return std::move(found.status);
}

void Symbolizer::prefetch(const Module& module) {
  if (!has_any_key(module)) return;
  State::KnownBuild& build = state_->build_of(module);
  if (build.is_looked_up || std::exchange(build.is_prefetched, true)) return;
  Patience none{std::chrono::seconds(0)};
  state_->files(module, &none).pdb();
}

void Symbolizer::wait_for_downloads() {
  state_->patience.left.reset();
}

AddressKind kind_in_stack(std::span<const uint64_t> addresses, size_t index) {
  const bool was_running = index == 0 || (addresses[index - 1] >> 63 != 0 && addresses[index] >> 63 == 0);
  return was_running ? AddressKind::kInstruction : AddressKind::kReturn;
}

}  // namespace etwlens::storage
