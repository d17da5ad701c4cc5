#include "storage/check/store_check.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <zlib.h>

#include "decoder/base/text.h"
#include "decoder/dump/dump.h"
#include "storage/catalog.h"
#include "storage/check/trace_check.h"
#include "storage/folder_layout.h"
#include "storage/names.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "storage/queries/dump/stored_dump.h"
#include "storage/sqlite/failures.h"
#include "storage/sqlite/inspection.h"
#include "storage/trace/trace_file.h"

namespace etwlens::storage {
namespace {

constexpr size_t kSummedAtOnce = 1 << 20;

struct Listing {
  std::vector<Catalog::TraceEntry> traces;
  std::vector<Artifact> artifacts;
};

std::string path_of_trace(const std::string& folder, const std::string& id) {
  return os::join(os::join(folder, kTracesFolderName), id + std::string(kTraceSuffix));
}

std::vector<std::string> ids_of_trace_files(const std::string& folder) {
  const std::string traces = os::join(folder, kTracesFolderName);
  std::vector<std::string> ids;
  if (!os::exists(traces)) return ids;
  for (const std::string& file : os::list_folder(traces)) {
    std::string id = file.substr(0, file.find('.'));
    if (is_random_id(id, kTraceIdLetter) && file.substr(id.size()) == kTraceSuffix) ids.push_back(std::move(id));
  }
  return ids;
}

Listing read_catalog(const std::string& folder) {
  sqlite::Inspection file(os::join(folder, kCatalogFileName));
  if (!file.check(kCatalogFormat)) return {};
  Catalog catalog(std::move(file.database()));
  return {catalog.traces(), catalog.artifacts()};
}

// Gives the number of its events.
uint64_t check_trace(const std::string& path, const Catalog::TraceEntry& entry) {
  sqlite::Inspection file(path);
  if (!file.check(kTraceFormat)) return 0;
  const TraceInfo info = check_trace_contents(file.database());
  // One that was first found unlisted and unreadable is listed under its id.
  if (entry.name != info.name && entry.name != entry.id) {
    sqlite::throw_damaged("Its file, or the log beside it, belongs to another trace.");
  }
  if (is_dump(info)) {
    sqlite::require_content(dump_file_path(path));
    dump::read_dump(os::InputFile(dump_file_path(path)));
  }
  return info.events;
}

void check_artifact(const std::string& path, const Artifact& artifact) {
  sqlite::require_content(path);
  const os::InputFile file(path);
  uLong checksum = 0;
  for (uint64_t offset = 0; offset < file.size(); offset += kSummedAtOnce) {
    const ByteBuffer piece = file.read(offset, kSummedAtOnce);
    checksum = crc32_z(checksum, piece.data(), piece.size());
  }
  if (file.size() != artifact.bytes || checksum != artifact.checksum) {
    sqlite::throw_damaged("Its file is not the one that was uploaded.");
  }
}

}  // namespace

void refuse_newer_store(const std::string& folder) {
  sqlite::refuse_newer_file(os::join(folder, kCatalogFileName), kCatalogFormat);
  for (const std::string& id : ids_of_trace_files(folder)) {
    sqlite::refuse_newer_file(path_of_trace(folder, id), kTraceFormat);
  }
}

CheckReport check_store(const std::string& folder) {
  CheckReport report;
  Listing listed;
  report.examine(std::string(kCatalogFileName),
                 "Restore it from a backup. Or move catalog.db and catalog.db-journal away, and the next start lists "
                 "the traces and the artifacts anew. Only the artifacts' names are lost.",
                 [&] { listed = read_catalog(folder); });
  for (const std::string& id : ids_of_trace_files(folder)) {
    if (std::ranges::count(listed.traces, id, &Catalog::TraceEntry::id) == 0) listed.traces.push_back({id, id});
  }
  for (const Catalog::TraceEntry& entry : listed.traces) {
    if (entry.deleted || !is_random_id(entry.id, kTraceIdLetter)) continue;
    ++report.traces;
    report.examine(fmt::format("Trace {} ({})", entry.id, entry.name),
                   fmt::format("Replace all of traces/{0}.* from a backup. Or start the service, and run: "
                               "etwlens api DELETE /traces/{0}",
                               entry.id),
                   [&] { report.events += check_trace(path_of_trace(folder, entry.id), entry); });
  }
  for (const Artifact& artifact : listed.artifacts) {
    const std::string path = os::join(os::join(folder, kArtifactsFolderName), base_name(artifact.id));
    if (os::exists(path + std::string(kRemovedSuffix))) continue;
    ++report.artifacts;
    report.examine(
        fmt::format("Artifact {} ({})", artifact.id, artifact.name),
        fmt::format("Start the service, run `etwlens api DELETE /artifacts/{}`, and upload it again.", artifact.id),
        [&] { check_artifact(path, artifact); });
  }
  return report;
}

}  // namespace etwlens::storage
