#pragma once

#include <optional>
#include <string>

#include "decoder/base/byte_source.h"
#include "decoder/heap/umdh.h"
#include "storage/os/file.h"
#include "storage/store.h"

namespace etwlens::storage {

constexpr uint64_t kMaxUploadBytes = uint64_t{32} << 30;

struct ImportOptions {
  std::string name;
  bool made_up = false;
  std::string member;                         // in a zip, consider only the files whose name holds this text
  std::optional<heap::NumberBase> umdh_base;  // needed only where a diff's amounts fit both
};

// Stores a file as a new trace, all or nothing. Its content tells its kind.
TraceInfo import_file(Store& store, const ByteSource& file, const ImportOptions& options, Progress& progress);
// The same for a file in the store's scratch folder, which is moved rather than copied if it must be kept.
TraceInfo import_upload(Store& store, os::TempFile& upload, const ImportOptions& options, Progress& progress);

}  // namespace etwlens::storage
