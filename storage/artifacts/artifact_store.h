#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "decoder/base/byte_source.h"
#include "decoder/events/manifest.h"
#include "storage/catalog.h"

namespace etwlens::storage {

// For all but PDBs, which are never held in memory whole.
constexpr uint64_t kMaxArtifactBytes = uint64_t{512} << 20;
constexpr uint64_t kMaxPdbBytes = uint64_t{16} << 30;

// Uploaded images, PDBs, code, manifests and WPR profiles, a file each. Any thread may call.
class ArtifactStore {
 public:
  ArtifactStore(std::string folder, Catalog& catalog);

  // The content tells the kind, except that flat code must be declared. The same upload twice is one artifact.
  Artifact add(const std::string& name, Bytes content, std::optional<ArtifactKind> declared_kind = std::nullopt);
  Artifact add(const std::string& name, const ByteSource& content, std::optional<ArtifactKind> declared_kind);
  void remove(const std::string& id_or_name);

  // Oldest first.
  std::vector<Artifact> list() const;
  // Throws kNotFound, or kConflict for a name that several share.
  Artifact find(const std::string& id_or_name) const;
  // The newest image with that key, preferring one of that name: unrelated images can share a key.
  std::optional<Artifact> find_image(std::string_view name, std::string_view key) const;
  std::optional<Artifact> find_pdb(std::string_view key) const;
  ByteBuffer read(const Artifact& artifact) const;
  std::string path_of(const Artifact& artifact) const;

  std::shared_ptr<const events::Manifest> manifest(const Artifact& artifact) const;
  // Oldest first.
  std::vector<std::shared_ptr<const events::Manifest>> manifests() const;

 private:
  void recover(const std::string& file);
  void forget(const std::string& id);
  std::shared_ptr<const events::Manifest> parsed_manifest(const Artifact& artifact) const;  // under the mutex

  std::string folder_;
  Catalog& catalog_;
  mutable std::mutex mutex_;
  std::vector<Artifact> artifacts_;
  mutable std::map<std::string, std::shared_ptr<const events::Manifest>> parsed_manifests_;  // by id
};

}  // namespace etwlens::storage
