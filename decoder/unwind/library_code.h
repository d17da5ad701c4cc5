#pragma once

#include <string_view>

// Code that many faults pass through, and that is seldom their cause.
namespace etwlens::unwind {

// `stem` is in lower case and has no extension, such as "ntdll".
bool is_library_module(std::string_view stem);
// Such as memcpy, abort, KeBugCheckEx and what starts a thread, in whatever module it was linked into.
bool is_library_function(std::string_view name);

}  // namespace etwlens::unwind
