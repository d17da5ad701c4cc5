#include "tests/support/temp_folder.h"

#include <filesystem>
#include <random>

namespace etwlens::testing {

namespace fs = std::filesystem;

TempFolder::TempFolder() {
  std::random_device random;
  fs::path folder;
  while (folder.empty() || !fs::create_directory(folder)) {
    folder = fs::temp_directory_path() / ("etwlens-test-" + std::to_string(random()));
  }
  fs::permissions(folder, fs::perms::owner_all);
  const std::u8string text = folder.u8string();
  path_.assign(text.begin(), text.end());
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(std::u8string(path_.begin(), path_.end()), ignored);
}

}  // namespace etwlens::testing
