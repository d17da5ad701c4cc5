#include "storage/sqlite/failures.h"

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "storage/os/folder.h"

namespace etwlens::sqlite {

void throw_damaged(const std::string& detail) {
  throw DamagedFile(ErrorCode::kUnreadable, detail,
                    "Restore it from a backup, or delete its trace. With the service stopped, `etwlens check` names "
                    "all that is damaged, each with its remedy.");
}

void require_content(const std::string& path) {
  if (os::file_size(path) > 0) return;
  throw_damaged(fmt::format("The stored file {} is {}.", base_name(path), os::exists(path) ? "empty" : "missing"));
}

}  // namespace etwlens::sqlite
