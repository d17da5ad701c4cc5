#pragma once

#include <string>

#include "decoder/base/byte_source.h"
#include "decoder/base/progress.h"
#include "storage/trace/trace_info.h"

namespace etwlens::storage {

class Store;

// Stores a bundle that is out of its gzip as a new trace, all or nothing. Its images and manifests serve no other.
TraceInfo import_bundle(Store& store, const std::string& name, const ByteSource& file, Progress& progress);

}  // namespace etwlens::storage
