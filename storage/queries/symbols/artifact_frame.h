#pragma once

#include "decoder/base/progress.h"
#include "storage/artifacts/artifact.h"
#include "storage/trace/frame.h"

namespace etwlens::storage {

class Store;

// What lies at `rva` in an uploaded PDB, or in an uploaded image by its PDB or its exports. The frame's address is the
// RVA. Throws kInvalidArgument for an artifact of another kind, and kConflict if its file is damaged.
Frame frame_in_artifact(Store& store, const Artifact& artifact, uint32_t rva, const Progress& progress);

}  // namespace etwlens::storage
