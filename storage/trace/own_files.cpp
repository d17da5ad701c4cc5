#include "storage/trace/own_files.h"

#include <fmt/core.h>
#include <zlib.h>

#include "decoder/base/text.h"
#include "storage/os/folder.h"
#include "storage/trace/trace_file.h"

namespace etwlens::storage {

std::string own_images_folder(const std::string& trace_path) {
  const std::string dump = dump_file_path(trace_path);
  return fmt::format("{}.images", dump.substr(0, dump.rfind('.')));
}

std::string own_image_path(const std::string& folder, std::string_view name, std::string_view key) {
  const std::string lower = to_lower_ascii(name);
  return os::join(folder,
                  fmt::format("{}-{:08x}", to_lower_ascii(key), crc32_z(0, as_bytes(lower).data(), lower.size())));
}

std::array<std::string, 2> companion_paths(const std::string& trace_path) {
  return {dump_file_path(trace_path), own_images_folder(trace_path)};
}

void add_own_manifest(sqlite::Database& database, Bytes file) {
  database.prepare("INSERT INTO manifests(file) VALUES(?)").run(file);
}

std::vector<ByteBuffer> own_manifests(sqlite::Database& database) {
  std::vector<ByteBuffer> files;
  for (auto row = database.prepare("SELECT file FROM manifests ORDER BY id"); row.step();) {
    const Bytes file = row.blob(0);
    files.emplace_back(file.begin(), file.end());
  }
  return files;
}

}  // namespace etwlens::storage
