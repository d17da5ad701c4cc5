#pragma once

#include <cstddef>

#include "storage/sqlite/stored_format.h"

namespace etwlens::sqlite {

// 0 for a new file. Throws NewerFile, or Error for a file of another kind. It must be the first to use the connection.
size_t checked_version(const StoredFormat& format, Database& database);

}  // namespace etwlens::sqlite
