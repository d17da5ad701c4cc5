#pragma once

#include <string>

#include "decoder/base/time.h"

namespace etwlens::os {

bool is_folder(const std::string& path);
// The time since the file was written or touched; 0 if there is no such file.
Nanos file_age(const std::string& path);
// Makes its age 0, if that is allowed.
void touch(const std::string& path);

}  // namespace etwlens::os
