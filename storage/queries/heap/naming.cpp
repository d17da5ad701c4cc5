#include "storage/queries/heap/naming.h"

#include <map>
#include <set>

#include <fmt/core.h>

#include "storage/symbols/symbolizer.h"

namespace etwlens::storage {
namespace {

constexpr size_t kMaxSymbolWarnings = 5;

class HeapSymbols {
 public:
  HeapSymbols(SymbolLibrary& library, const Progress& progress) : symbols_(library, progress) {}

  // The allocator captures return addresses only.
  heap::Frame frame(const heap::Module& module, uint64_t address) {
    Frame named = symbols_.frame(&stored_form(module), address, AddressKind::kReturn);
    heap::Frame frame{.address = address,
                      .module = std::move(named.module),
                      .function = std::move(named.function),
                      .offset = named.offset - named.function_rva,
                      .file = std::move(named.file),
                      .line = named.line};
    frame.inlined.reserve(named.inlined.size());
    for (InlinedCall& call : named.inlined) {
      frame.inlined.push_back({std::move(call.function), {std::move(call.file), call.line}});
    }
    return frame;
  }

  // A PDB that is merely absent is usual, and its module+offset frames say so themselves.
  std::set<std::string> look_up(const std::set<const heap::Module*>& modules) {
    using State = SymbolFileStatus::State;
    for (const heap::Module* const module : modules) symbols_.prefetch(stored_form(*module));
    std::set<std::string> troubles;
    std::set<std::pair<std::string, std::string>> seen;
    for (const heap::Module* const module : modules) {
      if (!seen.emplace(module->name, module->build).second) continue;
      symbols_.module_symbols(stored_form(*module));
      const SymbolFileStatus pdb = symbols_.pdb_status(stored_form(*module));
      if (pdb.state != State::kFetching && pdb.state != State::kRefused && pdb.state != State::kUnreachable) continue;
      troubles.insert(fmt::format("Names are missing in {}. {} {}", module->name, pdb.detail, pdb.remedy));
    }
    return troubles;
  }

 private:
  const Module& stored_form(const heap::Module& module) {
    const auto [known, is_new] = modules_.try_emplace(&module);
    if (is_new) {
      known->second = {.base = module.base,
                       .size = module.size,
                       .name = module.name,
                       .path = module.path,
                       .key = module.build,
                       .pdb = module.pdb,
                       .pdb_key = module.pdb_key};
    }
    return known->second;
  }

  Symbolizer symbols_;
  std::map<const heap::Module*, Module> modules_;
};

heap::FrameNamer namer_of(const std::shared_ptr<HeapSymbols>& symbols) {
  return [symbols](const heap::Module& module, uint64_t address) { return symbols->frame(module, address); };
}

std::set<const heap::Module*> modules_on_stacks(const heap::Report& report, const Progress& progress) {
  std::set<const heap::Module*> modules;
  for (const heap::Row& row : report.rows) {
    progress.check();
    const heap::Snapshot& snapshot = *report.snapshots[row.origin];
    const heap::Module* last = nullptr;
    for (const uint64_t value : snapshot.stacks.frames(row.stack)) {
      if (last != nullptr && value - last->base < last->size) continue;
      last = snapshot.module_at(value);
      if (last != nullptr) modules.insert(last);
    }
  }
  return modules;
}

}  // namespace

heap::FrameNamer heap_frame_namer(SymbolLibrary& library, const Progress& progress) {
  return namer_of(std::make_shared<HeapSymbols>(library, progress));
}

void name_heap_frames(heap::Report& report, SymbolLibrary& library, const Progress& progress) {
  const auto symbols = std::make_shared<HeapSymbols>(library, progress);
  report.namer = namer_of(symbols);
  size_t count = 0;
  for (const std::string& trouble : symbols->look_up(modules_on_stacks(report, progress))) {
    if (count++ < kMaxSymbolWarnings) report.warnings.push_back(trouble);
  }
}

}  // namespace etwlens::storage
