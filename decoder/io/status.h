#pragma once

#include <cstdint>
#include <string>

// The NTSTATUS with which a file or registry operation ends.
namespace etwlens::io {

// Errors that only steer the caller, such as the end of a file or a buffer that is too small, are no failures.
bool is_failure(uint32_t status);
// "STATUS_ACCESS_DENIED" for the common ones, else "0xc0000185".
std::string status_text(uint32_t status);

}  // namespace etwlens::io
