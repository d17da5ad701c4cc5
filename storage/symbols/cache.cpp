#include "storage/symbols/cache.h"

#include <algorithm>
#include <vector>

#include "storage/os/file_facts.h"
#include "storage/os/folder.h"

namespace etwlens::storage {
namespace {

constexpr Nanos kAbandonedAfter = 3600 * kNanosPerSecond;

struct CachedFile {
  std::string path;
  uint64_t bytes = 0;
  Nanos age = 0;
};

std::vector<CachedFile> sweep_cache(const std::string& folder) {
  std::vector<CachedFile> files;
  for (const std::string& name : os::list_folder(folder)) {
    const std::string entry = os::join(folder, name);
    if (!os::is_folder(entry)) {
      if (name.ends_with(".tmp") && os::file_age(entry) > kAbandonedAfter) os::try_remove(entry);
      continue;
    }
    for (const std::string& key : os::list_folder(entry)) {
      const std::string path = os::join(os::join(entry, key), name);
      if (const uint64_t bytes = os::file_size(path); bytes != 0) files.push_back({path, bytes, os::file_age(path)});
    }
  }
  return files;
}

}  // namespace

void trim_symbol_cache(const std::string& folder, uint64_t max_bytes, const std::string& newest) {
  std::vector<CachedFile> files = sweep_cache(folder);
  uint64_t total = 0;
  for (const CachedFile& file : files) total += file.bytes;
  std::ranges::sort(files, std::greater(), &CachedFile::age);
  for (const CachedFile& file : files) {
    if (total <= max_bytes) break;
    if (file.path == newest || !os::try_remove(file.path)) continue;
    total -= file.bytes;
    // On Windows, a file that is open may keep its name, and so its folder, until it is closed.
    os::try_remove(os::parent_folder(file.path));
  }
}

}  // namespace etwlens::storage
