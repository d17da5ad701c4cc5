#include <algorithm>
#include <filesystem>

#include "storage/os/failure.h"
#include "storage/os/folder.h"

namespace etwlens::os {
namespace {

namespace fs = std::filesystem;

fs::path to_path(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

std::string to_text(const fs::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

void check(std::error_code cause, std::string_view action, const std::string& path) {
  if (cause) throw file_error(cause, action, path);
}

}  // namespace

std::string join(const std::string& folder, std::string_view name) {
  return to_text(to_path(folder) / to_path(name));
}

std::string parent_folder(const std::string& path) {
  return to_text(to_path(absolute_path(path)).parent_path());
}

std::string absolute_path(const std::string& path) {
  std::error_code cause;
  const fs::path full = fs::absolute(to_path(path), cause).lexically_normal();
  check(cause, "resolve", path);
  return to_text(full.has_filename() ? full : full.parent_path());
}

bool exists(const std::string& path) {
  std::error_code cause;
  const bool found = fs::exists(to_path(path), cause);
  check(cause, "look for", path);
  return found;
}

uint64_t file_size(const std::string& path) {
  std::error_code cause;
  const uint64_t size = fs::file_size(to_path(path), cause);
  return cause ? 0 : size;
}

std::vector<std::string> list_folder(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code cause;
  for (fs::directory_iterator entry(to_path(folder), cause), end; !cause && entry != end; entry.increment(cause)) {
    names.push_back(to_text(entry->path().filename()));
  }
  check(cause, "list", folder);
  std::sort(names.begin(), names.end());
  return names;
}

uint64_t folder_size(const std::string& folder) {
  uint64_t total = 0;
  std::error_code cause;
  fs::recursive_directory_iterator entry(to_path(folder), fs::directory_options::skip_permission_denied, cause);
  for (; !cause && entry != fs::recursive_directory_iterator(); entry.increment(cause)) {
    total += file_size(to_text(entry->path()));
  }
  return total;
}

uint64_t free_space(const std::string& folder) {
  std::error_code cause;
  const fs::space_info space = fs::space(to_path(folder), cause);
  check(cause, "measure the free space of", folder);
  return space.available;
}

void remove(const std::string& path) {
  std::error_code cause;
  fs::remove_all(to_path(path), cause);
  check(cause, "remove", path);
}

void create_folder(const std::string& path) {
  std::error_code cause;
  fs::create_directories(to_path(path), cause);
  check(cause, "create the folder", path);
}

}  // namespace etwlens::os
