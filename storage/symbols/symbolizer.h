#pragma once

#include <memory>
#include <span>
#include <vector>

#include "decoder/base/bytes.h"
#include "decoder/base/progress.h"
#include "storage/symbols/symbol_file.h"
#include "storage/trace/frame.h"

namespace etwlens::symbols {
class ModuleSymbols;
}

namespace etwlens::storage {

class SymbolLibrary;

enum class AddressKind : uint8_t {
  kInstruction,
  kReturn,  // it follows a call, which may end its line or its function, so the byte before it is looked up
};

// Names addresses for one request, on one thread. Take it from TraceReader::symbols(), or make one on a SymbolLibrary.
//
// Missing symbols never fail a call. A file that must be downloaded is fetched in the background, and one symbolizer
// waits only a short while in all. Each module is looked up once, so its names do not change within a request.
// A Module may be a temporary, and need not come from a trace: its name, base, key, pdb and pdb_key are what counts.
class Symbolizer {
 public:
  // All three must outlive it. Without `modules`, no address is in a module unless the caller names one.
  Symbolizer(SymbolLibrary& library, const Progress& progress, const ModuleTimeline* modules = nullptr);
  ~Symbolizer();

  // `module` may be null. Answers are cached by module and address.
  Frame frame(const Module* module, uint64_t address, AddressKind kind = AddressKind::kInstruction);
  // In the module that the process, which may be null, or the kernel had there at that time.
  Frame frame(const Process* process, uint64_t address, Nanos ts, AddressKind kind = AddressKind::kInstruction);
  // A stack as ETW walks it, innermost first. See kind_in_stack().
  std::vector<Frame> stack(const Process* process, std::span<const uint64_t> addresses, Nanos ts);

  // From the PDB, or else from the image's exports. Null if there is neither.
  std::shared_ptr<const symbols::ModuleSymbols> module_symbols(const Module& module);
  // The PE file of exactly this build, or null. Each call reads it anew.
  std::shared_ptr<const ByteBuffer> image(const Module& module);

  // Why image() gave null, or module_symbols() has no PDB. Neither starts a download.
  SymbolFileStatus image_status(const Module& module);
  SymbolFileStatus pdb_status(const Module& module);

  // Starts the downloads for a module's names without waiting, so that several modules share one wait.
  void prefetch(const Module& module);
  // From now on it waits until each download has ended, or the work is cancelled.
  void wait_for_downloads();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

// The first frame is where the thread was, and so is the first one in user mode. The others are return addresses.
AddressKind kind_in_stack(std::span<const uint64_t> addresses, size_t index);

}  // namespace etwlens::storage
