#pragma once

#include <string>

#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::os {

// A private folder in the system's temporary one, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder() : path_(join(system_temp_folder(), "etwlens-" + random_hex(8))) { create_private_folder(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { try_remove(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace etwlens::os
