#include "storage/os/folder.h"

#include <exception>

namespace etwlens::os {

bool try_remove(const std::string& path) noexcept {
  try {
    remove(path);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace etwlens::os
