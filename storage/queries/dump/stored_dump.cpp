#include "storage/queries/dump/stored_dump.h"

#include <algorithm>

#include <fmt/core.h>

#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::storage {

bool is_dump(const TraceInfo& trace) {
  return trace.kind == kDumpTraceKind;
}

std::shared_ptr<const dump::Dump> open_dump(const TraceReader& reader) {
  struct Opened {
    explicit Opened(const std::string& path) : file(path), dump(dump::read_dump(file)) {}

    os::InputFile file;
    dump::Dump dump;
  };

  if (!is_dump(reader.info())) {
    throw Error(ErrorCode::kConflict, fmt::format("The trace \"{}\" was not made from a dump.", reader.info().name),
                "Import a .dmp file with POST /api/v1/traces, and name that trace.");
  }
  const std::string path = dump_file_path(reader.path());
  if (!os::exists(path)) {
    throw Error(ErrorCode::kConflict, "The trace's dump is missing from the data folder.",
                "Put the .dmp file back beside the trace's .db file, or import the dump again.");
  }
  const auto opened = std::make_shared<const Opened>(path);
  return {opened, &opened->dump};
}

Nanos dump_ts(TraceReader& reader) {
  return std::clamp<Nanos>(reader.database().integer("SELECT ts FROM dump_reading"), 0, kMaxNanos);
}

bool dump_awaits_symbols(TraceReader& reader) {
  return reader.database().integer("SELECT awaits_symbols FROM dump_reading") != 0;
}

Module module_of_dump(const dump::Module& module) {
  return {.base = module.base,
          .size = module.size,
          .name = module.name(),
          .path = module.path,
          .key = module.key(),
          .pdb = module.pdb,
          .pdb_key = module.pdb_key};
}

Frame dump_frame(Symbolizer& symbols, const dump::Dump& dump, uint64_t address) {
  const dump::Module* const in = dump.module_at(address);
  const Module module = in != nullptr ? module_of_dump(*in) : Module();
  return symbols.frame(in != nullptr ? &module : nullptr, address);
}

dump::Kernel kernel_of(const dump::Dump& dump, Symbolizer& symbols) {
  const dump::Module* const kernel = dump.kernel_module();
  return {dump, kernel != nullptr ? symbols.module_symbols(module_of_dump(*kernel)) : nullptr};
}

}  // namespace etwlens::storage
