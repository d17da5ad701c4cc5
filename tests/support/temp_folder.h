#pragma once

#include <string>
#include <string_view>

namespace etwlens::testing {

// A new private folder, removed with all that it holds. Paths are UTF-8.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::string& path() const { return path_; }
  // The path of `name` inside the folder.
  std::string file(std::string_view name) const { return path_ + '/' + std::string(name); }

 private:
  std::string path_;
};

}  // namespace etwlens::testing
