#pragma once

#include <string>

namespace etwlens::os {

// This machine's name, without its domain on Windows. "localhost" if it has none.
std::string host_name();

}  // namespace etwlens::os
