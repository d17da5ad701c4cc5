#include <filesystem>

#include "storage/os/file_facts.h"

namespace etwlens::os {

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(std::u8string(path.begin(), path.end()), ignored);
}

Nanos file_age(const std::string& path) {
  std::error_code cause;
  const auto written = std::filesystem::last_write_time(std::u8string(path.begin(), path.end()), cause);
  return cause ? 0 : std::chrono::nanoseconds(std::filesystem::file_time_type::clock::now() - written).count();
}

void touch(const std::string& path) {
  std::error_code ignored;
  std::filesystem::last_write_time(std::u8string(path.begin(), path.end()),
                                   std::filesystem::file_time_type::clock::now(), ignored);
}

}  // namespace etwlens::os
