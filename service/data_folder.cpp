#include "service/data_folder.h"

#include <array>
#include <optional>

#include <fmt/core.h>

#include "service/capture/etw/machine_settings.h"
#include "service/capture/heap/journal.h"
#include "service/capture/ipt_option.h"
#include "service/capture/saved_sessions.h"
#include "service/forward/cursors.h"
#include "service/rules/rule_book.h"
#include "storage/check/store_check.h"
#include "storage/folder_layout.h"
#include "storage/os/folder.h"
#include "storage/sqlite/inspection.h"

namespace etwlens::service {
namespace {

struct OwnDatabase {
  std::string_view file_name;
  const sqlite::StoredFormat* format;
  const char* remedy;
};

constexpr std::array<OwnDatabase, 2> kOwnDatabases = {{
    {rules::kBookFileName, &rules::kBookFormat,
     "Restore it from a backup. Or delete the files rules.db*, and with them the firings and the API's rules."},
    {forward::kCursorFileName, &forward::kCursorFormat,
     "Delete the files forward.db*. The next start sends all that is held again."},
}};

constexpr std::array<StateFormat, 4> kStateFiles = {capture::kSavedSessionsFormat, capture::kHeapJournalFormat,
                                                    capture::kIptOptionFormat, etw::kSamplingJournalFormat};

// Nobody holds a lock whose file does not exist, and taking it would create one.
std::optional<os::FolderLock> lock_if_ever_locked(const std::string& folder) {
  if (!os::exists(os::join(folder, "lock"))) return std::nullopt;
  return os::FolderLock(folder);
}

void refuse_newer_folder(const std::string& folder) {
  storage::refuse_newer_store(folder);
  for (const OwnDatabase& own : kOwnDatabases) sqlite::refuse_newer_file(os::join(folder, own.file_name), *own.format);
  for (const StateFormat& format : kStateFiles) StateFile(folder, format).check_version();
}

std::optional<os::FolderLock> lock_for_check(const std::string& folder) {
  if (!os::exists(os::join(folder, storage::kCatalogFileName)) &&
      !os::exists(os::join(folder, storage::kTracesFolderName))) {
    throw Error(ErrorCode::kNotFound, fmt::format("{} is not a data folder of etwlens.", folder),
                "Name the folder with --data-dir.");
  }
  try {
    return lock_if_ever_locked(folder);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kConflict) throw;
    throw Error(ErrorCode::kConflict, fmt::format("A running etwlens is using {}, so it cannot be checked.", folder),
                "Stop it first.");
  }
}

}  // namespace

std::string fit_to_serve(const std::string& folder) {
  os::create_private_folder(folder);  // which refuses one that others may have put files in
  const std::optional<os::FolderLock> lock = lock_if_ever_locked(folder);
  refuse_newer_folder(os::absolute_path(folder));
  return folder;
}

storage::CheckReport check_data_folder(const std::string& folder) {
  const std::optional<os::FolderLock> lock = lock_for_check(folder);
  refuse_newer_folder(folder);
  storage::CheckReport report = storage::check_store(folder);
  for (const OwnDatabase& own : kOwnDatabases) {
    const std::string path = os::join(folder, own.file_name);
    if (os::file_size(path) == 0) continue;
    report.examine(std::string(own.file_name), own.remedy, [&] { sqlite::Inspection(path).check(*own.format); });
  }
  for (const StateFormat& format : kStateFiles) {
    report.examine(std::string(format.file_name), "Restore it from a backup, or delete it.",
                   [&] { StateFile(folder, format).read([](const api::Json&) {}); });
  }
  return report;
}

}  // namespace etwlens::service
