#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/os/handle.h"

// Paths are UTF-8. Failures throw Error: kNotFound, kForbidden, kDiskFull or kInternal.
namespace etwlens::os {

std::string join(const std::string& folder, std::string_view name);
std::string parent_folder(const std::string& path);
// Without "." and ".." steps or a closing separator. Links are not followed.
std::string absolute_path(const std::string& path);

bool exists(const std::string& path);
// 0 if there is no such file.
uint64_t file_size(const std::string& path);
// The same without its holes.
uint64_t size_on_disk(const std::string& path);
// The names inside, sorted.
std::vector<std::string> list_folder(const std::string& folder);
// The bytes of all files below the folder.
uint64_t folder_size(const std::string& folder);
uint64_t free_space(const std::string& folder);

// A file, or a folder with all that it holds. It is no failure if there is none.
void remove(const std::string& path);
// The same for destructors: returns whether the path is gone.
bool try_remove(const std::string& path) noexcept;
// Replaces `to`, and returns when the new name would survive a power cut. The content must be synced already.
void rename_durably(const std::string& from, const std::string& to);

// With its parents, if they are missing.
void create_folder(const std::string& path);
// A folder for this user alone. On Windows it is also for SYSTEM and Administrators, and only for them if the process
// is elevated. One that exists is tightened if it is empty. Throws kForbidden for a link, for another owner's folder,
// and for one that others may have put files in.
void create_private_folder(const std::string& path);

// Keeps a second service out of a data folder: throws kConflict. The system releases it when the process dies.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder) : handle_(join(folder, "lock"), Handle::Mode::kLock) {}

 private:
  Handle handle_;
};

}  // namespace etwlens::os
