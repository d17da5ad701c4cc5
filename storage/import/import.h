#pragma once

#include <string>

#include "decoder/base/byte_source.h"
#include "storage/store.h"

namespace etwlens::storage {

constexpr uint64_t kMaxUploadBytes = uint64_t{32} << 30;

struct ImportOptions {
  std::string name;
  bool made_up = false;
  std::string member;  // in a zip, consider only the files whose name holds this text
};

// Stores a file as a new trace, all or nothing. Its content tells its kind.
TraceInfo import_file(Store& store, const ByteSource& file, const ImportOptions& options, Progress& progress);

}  // namespace etwlens::storage
