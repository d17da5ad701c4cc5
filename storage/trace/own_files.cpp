#include "storage/trace/own_files.h"

#include <fmt/core.h>
#include <zlib.h>

#include "decoder/base/text.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"

namespace etwlens::storage {

std::string own_image_path(const std::string& folder, std::string_view name, std::string_view key) {
  const std::string lower = to_lower_ascii(name);
  return os::join(folder,
                  fmt::format("{}-{:08x}", to_lower_ascii(key), crc32_z(0, as_bytes(lower).data(), lower.size())));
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

void copy_own_images(const std::string& from, const std::string& to) {
  if (!os::exists(from)) return;
  os::create_folder(to);
  for (const std::string& name : os::list_folder(from)) {
    const os::InputFile image(os::join(from, name));
    os::write_file_atomically(os::join(to, name), image.read(0, image.size()));
  }
}

}  // namespace etwlens::storage
