#include "storage/queries/symbols/modules.h"

#include <map>
#include <tuple>

#include "decoder/base/text.h"
#include "storage/symbols/module_files.h"
#include "storage/symbols/symbolizer.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {
namespace {

std::vector<ModuleSymbolState> distinct_builds(const TraceReader& reader, const StateFilter& filter) {
  std::map<std::tuple<std::string, std::string, std::string>, ModuleSymbolState> by_identity;
  for (const Module* const module : list_modules(reader.index(), filter)) {
    ModuleSymbolState& build = by_identity[{to_lower_ascii(module->name), module->key, module->pdb_key}];
    if (build.loads++ == 0) build.module = module;
  }
  std::vector<ModuleSymbolState> builds;
  builds.reserve(by_identity.size());
  for (auto& [identity, build] : by_identity) builds.push_back(std::move(build));
  return builds;
}

}  // namespace

NameSource ModuleSymbolState::names() const {
  if (pdb.state == SymbolFileStatus::State::kFound) return NameSource::kPdb;
  return image.state == SymbolFileStatus::State::kFound ? NameSource::kExports : NameSource::kNone;
}

std::vector<ModuleSymbolState> module_symbol_states(TraceReader& reader, const StateFilter& filter) {
  std::vector<ModuleSymbolState> builds = distinct_builds(reader, filter);
  for (ModuleSymbolState& build : builds) {
    reader.progress().check();
    build.image = reader.symbols().image_status(*build.module);
    build.pdb = reader.symbols().pdb_status(*build.module);
  }
  return builds;
}

std::vector<Module> distinct_modules(const TraceReader& reader, const StateFilter& filter) {
  std::vector<Module> modules;
  for (const ModuleSymbolState& build : distinct_builds(reader, filter)) modules.push_back(*build.module);
  return modules;
}

void fetch_module_symbols(SymbolLibrary& library, std::span<const Module> modules, bool all_images,
                          Progress& progress) {
  library.forget_failures();
  Patience endless;
  Patience none{std::chrono::seconds(0)};
  // A few run ahead of the one that is waited for. Queueing all would hold up other answers, and outlast a cancel.
  size_t started = 0;
  for (size_t index = 0; index < modules.size(); ++index) {
    progress.report(index, modules.size());
    for (; started < std::min(modules.size(), index + kFetchThreads); ++started) {
      ModuleFiles(library, modules[started], &none, progress).pdb();
    }
    const ModuleFiles files(library, modules[index], &endless, progress);
    if (!files.pdb().is_found() || all_images) files.image();
  }
}

}  // namespace etwlens::storage
