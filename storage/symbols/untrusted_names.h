#pragma once

#include <optional>
#include <string>
#include <string_view>

// Names, keys and paths come from traces and images, which anyone may have written.
namespace etwlens::storage {

// Whether it names a file within a folder on every platform: not a path, a stream or a device.
bool is_plain_file_name(std::string_view name);
bool is_symbol_key(std::string_view key);
// With all but letters, digits and "-._~" escaped.
std::string url_segment(std::string_view name);

// The path with a drive letter that a recorded one stands for. Nothing for a UNC, device or relative path.
// `system_root` is this machine's, such as "C:\Windows".
std::optional<std::string> drive_path_of(std::string_view recorded, std::string_view system_root);

}  // namespace etwlens::storage
