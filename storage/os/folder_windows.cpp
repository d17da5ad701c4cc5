#include <algorithm>
#include <memory>
#include <tuple>

#include "storage/os/failure.h"
#include "storage/os/file_facts.h"
#include "storage/os/folder.h"
#include "storage/os/win32.h"

// MinGW's <filesystem> would take a junction for a folder, a share for a local path, and no path past MAX_PATH.
namespace etwlens::os {
namespace {

// A folder's name must leave room for a file of 8.3 characters.
constexpr size_t kMaxPlainPath = MAX_PATH - 13;
constexpr std::string_view kSeparators = "\\/";

struct FolderEntry {
  std::string name;
  DWORD attributes = 0;
};

// Empty on failure.
std::wstring full_path(const std::wstring& path) {
  std::wstring full(GetFullPathNameW(path.c_str(), 0, nullptr, nullptr), L'\0');
  const DWORD length = GetFullPathNameW(path.c_str(), static_cast<DWORD>(full.size()), full.data(), nullptr);
  full.resize(length < full.size() ? length : 0);
  return full;
}

bool is_drive_root(std::string_view path) {
  return path.ends_with(":\\");
}

bool is_plain_folder(DWORD attributes) {
  return (attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) == FILE_ATTRIBUTE_DIRECTORY;
}

bool is_missing(std::error_code cause) {
  return cause == std::errc::no_such_file_or_directory;
}

std::error_code read_entries(const std::string& folder, std::vector<FolderEntry>& entries) {
  const std::wstring pattern = to_wide_path(join(folder, "*"));
  WIN32_FIND_DATAW found{};
  HANDLE search = FindFirstFileW(pattern.c_str(), &found);
  // The root of an empty drive has not even a "." to find.
  if (search == INVALID_HANDLE_VALUE) return GetLastError() == ERROR_FILE_NOT_FOUND ? std::error_code() : last_error();
  const std::unique_ptr<void, decltype(&FindClose)> closer(search, FindClose);
  do {
    std::string name = from_wide(found.cFileName);
    if (name != "." && name != "..") entries.push_back({std::move(name), found.dwFileAttributes});
  } while (FindNextFileW(search, &found));
  return GetLastError() == ERROR_NO_MORE_FILES ? std::error_code() : last_error();
}

// A link goes, and what it points to stays.
void remove_entry(const std::string& path, DWORD attributes) {
  if (is_plain_folder(attributes)) {
    std::vector<FolderEntry> entries;
    std::ignore = read_entries(path, entries);  // what it misses makes the removal fail
    for (const FolderEntry& entry : entries) remove_entry(join(path, entry.name), entry.attributes);
  }
  const std::wstring wide = to_wide_path(path);
  if ((attributes & FILE_ATTRIBUTE_READONLY) != 0) SetFileAttributesW(wide.c_str(), FILE_ATTRIBUTE_NORMAL);
  const bool is_directory = (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  if (retry_while_held([&] { return is_directory ? RemoveDirectoryW(wide.c_str()) : DeleteFileW(wide.c_str()); })) {
    return;
  }
  if (const std::error_code cause = last_error(); !is_missing(cause)) throw file_error(cause, "remove", path);
}

}  // namespace

std::wstring to_wide_path(const std::string& path) {
  std::wstring given = to_wide(path);
  const std::wstring full = full_path(given);
  if (full.empty() || full.starts_with(LR"(\\?\)") || full.starts_with(LR"(\\.\)")) return given;
  if (std::max(given.size(), full.size()) <= kMaxPlainPath) return given;
  return full.starts_with(LR"(\\)") ? std::wstring(LR"(\\?\UNC)").append(full, 1)
                                    : std::wstring(LR"(\\?\)").append(full);
}

std::string join(const std::string& folder, std::string_view name) {
  const bool is_rooted = name.find_first_of(kSeparators) == 0 || name.find(':') == 1;
  std::string path = is_rooted ? "" : folder;
  if (!path.empty() && kSeparators.find(path.back()) == std::string_view::npos) path += '\\';
  return path.append(name);
}

std::string parent_folder(const std::string& path) {
  const std::string full = absolute_path(path);
  return absolute_path(full.substr(0, full.rfind('\\') + 1));
}

std::string absolute_path(const std::string& path) {
  std::string full = from_wide(full_path(to_wide(path)));
  if (full.empty()) throw file_error(std::make_error_code(std::errc::invalid_argument), "resolve", path);
  if (full.ends_with('\\') && !is_drive_root(full)) full.pop_back();
  return full;
}

bool exists(const std::string& path) {
  const std::wstring wide = to_wide_path(path);
  if (GetFileAttributesW(wide.c_str()) != INVALID_FILE_ATTRIBUTES) return true;
  const std::error_code cause = last_error();
  if (is_missing(cause)) return false;
  throw file_error(cause, "look for", path);
}

// From the file itself: its folder's entry lags behind while it is being written.
uint64_t file_size(const std::string& path) {
  HANDLE file =
      CreateFileW(to_wide_path(path).c_str(), FILE_READ_ATTRIBUTES, kShareAll, nullptr, OPEN_EXISTING, 0, nullptr);
  if (file == INVALID_HANDLE_VALUE) return 0;
  LARGE_INTEGER size{};
  GetFileSizeEx(file, &size);
  CloseHandle(file);
  return static_cast<uint64_t>(size.QuadPart);
}

std::vector<std::string> list_folder(const std::string& folder) {
  std::vector<FolderEntry> entries;
  if (const std::error_code cause = read_entries(folder, entries)) throw file_error(cause, "list", folder);
  std::vector<std::string> names(entries.size());
  std::ranges::transform(entries, names.begin(), &FolderEntry::name);
  std::ranges::sort(names);
  return names;
}

uint64_t folder_size(const std::string& folder) {
  std::vector<FolderEntry> entries;
  std::ignore = read_entries(folder, entries);
  uint64_t total = 0;
  for (const FolderEntry& entry : entries) {
    const std::string path = join(folder, entry.name);
    total += is_plain_folder(entry.attributes) ? folder_size(path) : file_size(path);
  }
  return total;
}

uint64_t free_space(const std::string& folder) {
  const std::wstring wide = to_wide_path(join(folder, ""));  // a share needs the closing backslash
  ULARGE_INTEGER available{};
  if (!GetDiskFreeSpaceExW(wide.c_str(), &available, nullptr, nullptr)) {
    throw file_error(last_error(), "measure the free space of", folder);
  }
  return available.QuadPart;
}

void remove(const std::string& path) {
  const std::wstring wide = to_wide_path(path);
  const DWORD attributes = GetFileAttributesW(wide.c_str());
  if (attributes != INVALID_FILE_ATTRIBUTES) {
    remove_entry(path, attributes);
  } else if (const std::error_code cause = last_error(); !is_missing(cause)) {
    throw file_error(cause, "remove", path);
  }
}

void create_folder(const std::string& path) {
  const std::string folder = absolute_path(path);
  if (is_folder(folder)) return;
  if (const std::string parent = parent_folder(folder); parent.size() < folder.size()) create_folder(parent);
  const std::wstring wide = to_wide_path(folder);
  if (CreateDirectoryW(wide.c_str(), nullptr)) return;
  const std::error_code cause = last_error();
  if (!is_folder(folder)) throw file_error(cause, "create the folder", folder);  // another thread may have made it
}

}  // namespace etwlens::os
