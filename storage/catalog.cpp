#include "storage/catalog.h"

#include <array>

namespace etwlens::storage {
namespace {

constexpr std::array<std::string_view, 1> kCatalogSteps = {R"sql(
CREATE TABLE traces(position INTEGER PRIMARY KEY, id TEXT UNIQUE, name TEXT, by_hand INTEGER, deleted INTEGER);
CREATE TABLE artifacts(position INTEGER PRIMARY KEY, id TEXT UNIQUE, kind INTEGER, name TEXT, key TEXT, bytes INTEGER,
  checksum INTEGER);
)sql"};

}  // namespace

const sqlite::StoredFormat kCatalogFormat{.name = "catalogue", .application_id = 0x45544C43, .steps = kCatalogSteps};

Catalog::Catalog(const std::string& path) : database_(path, sqlite::Database::Access::kCreate) {
  kCatalogFormat.migrate(database_);
  // The journal keeps its space between changes, so that a trace can still be deleted when the disk is full.
  database_.execute("PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL");
}

std::vector<Catalog::TraceEntry> Catalog::traces() {
  const std::lock_guard lock(mutex_);
  std::vector<TraceEntry> entries;
  for (auto row = database_.prepare("SELECT id, name, by_hand, deleted FROM traces ORDER BY position"); row.step();) {
    entries.push_back({row.text(0), row.text(1), row.integer<bool>(2), row.integer<bool>(3)});
  }
  return entries;
}

void Catalog::add_trace(const TraceEntry& entry) {
  const std::lock_guard lock(mutex_);
  database_.prepare("INSERT INTO traces(id, name, by_hand, deleted) VALUES(?, ?, ?, ?)")
      .run(entry.id, entry.name, entry.is_by_hand, entry.deleted);
}

void Catalog::mark_trace_deleted(const std::string& id) {
  const std::lock_guard lock(mutex_);
  database_.prepare("UPDATE traces SET deleted = 1 WHERE id = ?").run(id);
}

void Catalog::forget_trace(const std::string& id) {
  const std::lock_guard lock(mutex_);
  database_.prepare("DELETE FROM traces WHERE id = ?").run(id);
}

std::vector<Artifact> Catalog::artifacts() {
  const std::lock_guard lock(mutex_);
  std::vector<Artifact> artifacts;
  auto row = database_.prepare("SELECT id, kind, name, key, bytes, checksum FROM artifacts ORDER BY position");
  while (row.step()) {
    artifacts.push_back({row.text(0), row.integer<ArtifactKind>(1), row.text(2), row.text(3), row.integer<uint64_t>(4),
                         row.integer<uint32_t>(5)});
  }
  return artifacts;
}

void Catalog::add_artifact(const Artifact& artifact) {
  const std::lock_guard lock(mutex_);
  database_.prepare("INSERT INTO artifacts(id, kind, name, key, bytes, checksum) VALUES(?, ?, ?, ?, ?, ?)")
      .run(artifact.id, artifact.kind, artifact.name, artifact.key, artifact.bytes, artifact.checksum);
}

void Catalog::forget_artifact(const std::string& id) {
  const std::lock_guard lock(mutex_);
  database_.prepare("DELETE FROM artifacts WHERE id = ?").run(id);
}

}  // namespace etwlens::storage
