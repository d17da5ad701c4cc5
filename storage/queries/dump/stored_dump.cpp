#include "storage/queries/dump/stored_dump.h"

#include <fmt/core.h>

#include "storage/os/file.h"
#include "storage/os/folder.h"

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

}  // namespace etwlens::storage
