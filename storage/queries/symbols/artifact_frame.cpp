#include "storage/queries/symbols/artifact_frame.h"

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "storage/store.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::storage {

Frame frame_in_artifact(Store& store, const Artifact& artifact, uint32_t rva, const Progress& progress) {
  const bool is_pdb = artifact.kind == ArtifactKind::kPdb;
  if (!is_pdb && artifact.kind != ArtifactKind::kImage) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("The artifact {} has no symbols.", artifact.name),
                "Name a PDB or a PE image.");
  }
  Module module{.name = std::string(base_name(artifact.name))};
  (is_pdb ? module.pdb_key : module.key) = artifact.key;
  if (is_pdb) module.pdb = module.name;
  Symbolizer symbols(store.symbols(), progress);
  if (!symbols.module_symbols(module)) {
    throw Error(ErrorCode::kConflict, (is_pdb ? symbols.pdb_status(module) : symbols.image_status(module)).detail,
                fmt::format("DELETE /api/v1/artifacts/{}, and upload it again.", artifact.id));
  }
  return symbols.frame(&module, rva);
}

}  // namespace etwlens::storage
