#pragma once

#include <string>
#include <string_view>

// Code that many faults pass through, and that is seldom their cause.
namespace etwlens::unwind {

// In lower case and without its extension. The kernel is "ntoskrnl" under any of its names.
std::string module_stem(std::string_view file_name);

bool is_library_module(std::string_view file_name);
// Such as memcpy, abort, KeBugCheckEx and what starts a thread, in whatever module it was linked into.
bool is_library_function(std::string_view name);

}  // namespace etwlens::unwind
