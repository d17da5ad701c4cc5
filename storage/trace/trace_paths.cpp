#include "storage/trace/trace_paths.h"

#include <algorithm>

#include "storage/os/folder.h"

namespace etwlens::storage {
namespace {

std::string with_suffix(std::string path, std::string_view suffix) {
  if (path.ends_with(kTraceSuffix)) path.resize(path.size() - kTraceSuffix.size());
  path += suffix;
  return path;
}

}  // namespace

std::string dump_file_path(const std::string& trace_path) {
  return with_suffix(trace_path, ".dmp");
}

std::string own_images_folder(const std::string& trace_path) {
  return with_suffix(trace_path, ".images");
}

std::array<std::string, 2> companion_paths(const std::string& trace_path) {
  return {dump_file_path(trace_path), own_images_folder(trace_path)};
}

uint64_t trace_file_bytes(const std::string& trace_path) {
  const std::string images = own_images_folder(trace_path);
  return os::file_size(trace_path) + os::file_size(trace_path + "-wal") + os::size_on_disk(dump_file_path(trace_path)) +
         (os::exists(images) ? os::folder_size(images) : 0);
}

bool remove_trace_file(const std::string& trace_path) {
  for (const char* const suffix : {"-wal", "-shm", "-journal", ""}) {
    if (!os::try_remove(trace_path + suffix)) return false;
  }
  return std::ranges::all_of(companion_paths(trace_path), os::try_remove);
}

}  // namespace etwlens::storage
