#pragma once

#include <string>

#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::cli {

// For a store that lasts as long as one command.
class TemporaryFolder {
 public:
  TemporaryFolder() : path_(os::join(os::system_temp_folder(), "etwlens-" + os::random_hex(8))) {
    os::create_private_folder(path_);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { os::try_remove(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace etwlens::cli
