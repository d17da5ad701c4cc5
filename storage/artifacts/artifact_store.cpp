#include "storage/artifacts/artifact_store.h"

#include <algorithm>

#include <fmt/core.h>
#include <zlib.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/pdb/identity.h"
#include "decoder/pe/pe_file.h"
#include "decoder/symbols/module_symbols.h"
#include "decoder/wprp/profile.h"
#include "storage/folder_layout.h"
#include "storage/names.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"

namespace etwlens::storage {
namespace {

constexpr char kIdLetter = 'a';
constexpr size_t kPieceBytes = 1 << 20;
constexpr size_t kPdbSignatureBytes = 64;

uint32_t checksum_of(Bytes content, uint32_t so_far = 0) {
  return static_cast<uint32_t>(crc32_z(so_far, content.data(), content.size()));
}

ArtifactKind kind_of(Bytes head) {
  if (pe::looks_like_pe(head)) return ArtifactKind::kImage;
  if (wprp::looks_like_profiles(head)) return ArtifactKind::kWprProfile;
  if (events::looks_like_manifest(head)) return ArtifactKind::kManifest;
  throw Error(ErrorCode::kUnreadable,
              "The file is not a PE image, a PDB, an instrumentation manifest or a WPR profile.",
              "For flat machine code, add kind=code. A trace goes to POST /api/v1/traces.");
}

// Fills in the kind and the key, and refuses a faulty file. Returns the manifest if it is one.
std::shared_ptr<const events::Manifest> examine(const ByteSource& source, std::optional<ArtifactKind> declared_kind,
                                                Artifact& artifact) {
  if (declared_kind ? declared_kind == ArtifactKind::kPdb : pdb::looks_like_pdb(source.read(0, kPdbSignatureBytes))) {
    artifact.kind = ArtifactKind::kPdb;
    artifact.key = pdb::read_identity(source).key;
    const symbols::ModuleSymbols readable({&source, [](const ByteSource* /*borrowed*/) {}}, nullptr);
    return nullptr;
  }
  if (source.size() > kMaxArtifactBytes) {
    throw Error(ErrorCode::kTooLarge, fmt::format("Only a PDB may have more than {} MiB.", kMaxArtifactBytes >> 20),
                "Check that it is the file you meant. A trace or a dump goes to POST /api/v1/traces.");
  }
  artifact.kind = declared_kind ? *declared_kind : kind_of(source.read(0, kPieceBytes));
  if (artifact.kind == ArtifactKind::kCode) return nullptr;
  const ByteBuffer content = source.read(0, source.size());
  if (artifact.kind == ArtifactKind::kImage) artifact.key = pe::PeFile(content).identity().key;
  if (artifact.kind == ArtifactKind::kWprProfile) wprp::read_profiles(content);
  return artifact.kind == ArtifactKind::kManifest ? events::parse_manifest(content) : nullptr;
}

bool file_equals(const std::string& path, const ByteSource& content) {
  if (os::file_size(path) != content.size()) return false;
  const os::InputFile file(path);
  for (uint64_t offset = 0; offset < content.size(); offset += kPieceBytes) {
    if (file.read(offset, kPieceBytes) != content.read(offset, kPieceBytes)) return false;
  }
  return true;
}

// Only its name is lost. Images and PDBs are found by their keys, so they serve as before.
Artifact artifact_of_file(const std::string& id, const std::string& path) {
  const os::InputFile file(path);
  Artifact artifact{.id = id, .name = id, .bytes = file.size()};
  try {
    examine(file, std::nullopt, artifact);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnreadable && error.code() != ErrorCode::kTooLarge) throw;
    artifact.kind = ArtifactKind::kCode;
  }
  for (uint64_t offset = 0; offset < file.size(); offset += kPieceBytes) {
    artifact.checksum = checksum_of(file.read(offset, kPieceBytes), artifact.checksum);
  }
  return artifact;
}

}  // namespace

ArtifactStore::ArtifactStore(std::string folder, Catalog& catalog)
    : folder_(std::move(folder)), catalog_(catalog), artifacts_(catalog.artifacts()) {
  os::create_folder(folder_);
  for (const std::string& file : os::list_folder(folder_)) {
    try {
      recover(file);
    } catch (const Error&) {
      continue;  // the disk is full, or the file is held: it waits for the next start
    }
  }
}

// Only a whole file is named by an id alone. If the catalogue lacks it, a crash came just before it was listed, or the
// catalogue was lost, or restored from an older copy.
void ArtifactStore::recover(const std::string& file) {
  const std::string path = os::join(folder_, file);
  const std::string id = file.substr(0, file.find('.'));
  if (file.ends_with(".tmp")) os::try_remove(path);
  if (!is_random_id(id, kIdLetter)) return;
  const bool is_listed = std::ranges::count(artifacts_, id, &Artifact::id) != 0;
  if (file == id && !is_listed) catalog_.add_artifact(artifacts_.emplace_back(artifact_of_file(id, path)));
  if (file != id + std::string(kRemovedSuffix)) return;
  if (is_listed) forget(id);
  os::try_remove(path);
}

void ArtifactStore::forget(const std::string& id) {
  catalog_.forget_artifact(id);
  std::erase_if(artifacts_, [&id](const Artifact& stored) { return stored.id == id; });
  parsed_manifests_.erase(id);
}

Artifact ArtifactStore::add(const std::string& name, Bytes content, std::optional<ArtifactKind> declared_kind) {
  return add(name, MemorySource(content), declared_kind);
}

Artifact ArtifactStore::add(const std::string& name, const ByteSource& content,
                            std::optional<ArtifactKind> declared_kind) {
  check_name(name);
  if (content.size() == 0) {
    throw Error(ErrorCode::kUnreadable, "The file is empty.", "Send the file as the body: curl --data-binary @FILE.");
  }
  Artifact artifact{.id = random_id(kIdLetter), .name = name, .bytes = content.size()};
  const auto manifest = examine(content, declared_kind, artifact);
  os::TempFile copy(folder_);
  for (uint64_t offset = 0; offset < content.size(); offset += kPieceBytes) {
    const ByteBuffer piece = content.read(offset, kPieceBytes);
    artifact.checksum = checksum_of(piece, artifact.checksum);
    copy.append(piece);
  }
  // Both steps take long for a large file, and every request needs the mutex.
  const auto is_twin = [&artifact](const Artifact& stored) {
    return stored.name == artifact.name && stored.kind == artifact.kind && stored.checksum == artifact.checksum;
  };
  const std::vector<Artifact> earlier = list();
  for (const Artifact& stored : earlier) {
    if (is_twin(stored) && file_equals(path_of(stored), content)) return stored;
  }
  copy.keep_as(path_of(artifact));

  const std::lock_guard lock(mutex_);
  for (const Artifact& stored : artifacts_) {
    const bool came_meanwhile = is_twin(stored) && std::ranges::count(earlier, stored.id, &Artifact::id) == 0;
    if (!came_meanwhile || !file_equals(path_of(stored), content)) continue;
    os::try_remove(path_of(artifact));
    return stored;
  }
  try {
    catalog_.add_artifact(artifact);
  } catch (const Error&) {
    os::try_remove(path_of(artifact));
    throw;
  }
  if (manifest) parsed_manifests_[artifact.id] = manifest;
  return artifacts_.emplace_back(std::move(artifact));
}

void ArtifactStore::remove(const std::string& id_or_name) {
  const Artifact artifact = find(id_or_name);
  const std::lock_guard lock(mutex_);
  const std::string removed = path_of(artifact) + std::string(kRemovedSuffix);
  if (os::exists(path_of(artifact))) os::rename_durably(path_of(artifact), removed);
  forget(artifact.id);
  os::try_remove(removed);
}

std::vector<Artifact> ArtifactStore::list() const {
  const std::lock_guard lock(mutex_);
  return artifacts_;
}

Artifact ArtifactStore::find(const std::string& id_or_name) const {
  const std::lock_guard lock(mutex_);
  std::vector<NamedItem> items;
  items.reserve(artifacts_.size());
  for (const Artifact& artifact : artifacts_) items.push_back({artifact.id, artifact.name});
  return artifacts_[find_by_id_or_name(items, id_or_name, "artifact")];
}

std::optional<Artifact> ArtifactStore::find_image(std::string_view name, std::string_view key) const {
  const std::lock_guard lock(mutex_);
  const auto has_name = [name](const Artifact& artifact) {
    return equals_ignoring_case(base_name(artifact.name), name);
  };
  std::optional<Artifact> best;
  for (const Artifact& artifact : artifacts_) {
    if (artifact.kind != ArtifactKind::kImage || !equals_ignoring_case(artifact.key, key)) continue;
    if (!best || has_name(artifact) || !has_name(*best)) best = artifact;
  }
  return best;
}

std::optional<Artifact> ArtifactStore::find_pdb(std::string_view key) const {
  const std::lock_guard lock(mutex_);
  const auto newest = std::find_if(artifacts_.rbegin(), artifacts_.rend(), [key](const Artifact& artifact) {
    return artifact.kind == ArtifactKind::kPdb && equals_ignoring_case(artifact.key, key);
  });
  return newest != artifacts_.rend() ? std::optional(*newest) : std::nullopt;
}

ByteBuffer ArtifactStore::read(const Artifact& artifact) const {
  ByteBuffer content =
      os::exists(path_of(artifact)) ? os::read_file(path_of(artifact), kMaxArtifactBytes) : ByteBuffer{};
  if (content.size() != artifact.bytes || checksum_of(content) != artifact.checksum) {
    throw Error(ErrorCode::kConflict,
                fmt::format("The stored file of artifact {} ({}) is damaged or missing.", artifact.id, artifact.name),
                fmt::format("DELETE /api/v1/artifacts/{}, and upload it again.", artifact.id));
  }
  return content;
}

std::shared_ptr<const events::Manifest> ArtifactStore::manifest(const Artifact& artifact) const {
  const std::lock_guard lock(mutex_);
  return parsed_manifest(artifact);
}

std::vector<std::shared_ptr<const events::Manifest>> ArtifactStore::manifests() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<const events::Manifest>> manifests;
  for (const Artifact& artifact : artifacts_) {
    if (artifact.kind == ArtifactKind::kManifest) manifests.push_back(parsed_manifest(artifact));
  }
  return manifests;
}

std::shared_ptr<const events::Manifest> ArtifactStore::parsed_manifest(const Artifact& artifact) const {
  auto& parsed = parsed_manifests_[artifact.id];
  if (!parsed) parsed = events::parse_manifest(read(artifact));
  return parsed;
}

std::string ArtifactStore::path_of(const Artifact& artifact) const {
  return os::join(folder_, base_name(artifact.id));
}

}  // namespace etwlens::storage
