#pragma once

#include <string>
#include <string_view>
#include <system_error>

#include "decoder/base/error.h"

// The errors that the platforms' files in this folder share.
namespace etwlens::os {

// errno, or GetLastError().
std::error_code last_error();
// For such a number that a library kept.
bool means_disk_full(int system_error);

// `action` completes "Cannot ... PATH".
Error file_error(std::error_code cause, std::string_view action, const std::string& path);
Error not_a_file(const std::string& path);
Error already_locked(const std::string& path);
Error reader_has_gone();
// `reason` completes "The folder PATH cannot be kept private: ...".
Error not_private(const std::string& path, std::string_view reason);

}  // namespace etwlens::os
