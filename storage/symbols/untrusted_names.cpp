#include "storage/symbols/untrusted_names.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::storage {
namespace {

constexpr size_t kMaxFileNameBytes = 255;
constexpr size_t kMaxKeyDigits = 40;  // a GUID and an age
constexpr std::string_view kDriveRootEnd = ":\\";
constexpr size_t kDriveRootSize = 3;

bool is_ascii_letter(char character) {
  return (character | 0x20) >= 'a' && (character | 0x20) <= 'z';
}

// Windows finds these in every folder, and with any extension.
bool is_device_name(std::string_view name) {
  constexpr std::array<std::string_view, 6> kDevices = {"con", "prn", "aux", "nul", "conin$", "conout$"};
  constexpr std::array<std::string_view, 3> kSuperscripts = {"\xC2\xB9", "\xC2\xB2", "\xC2\xB3"};
  const std::string stem = to_lower_ascii(trim(name.substr(0, name.find('.'))));
  if (!stem.starts_with("com") && !stem.starts_with("lpt")) return std::ranges::count(kDevices, stem) != 0;
  const std::string_view port = std::string_view(stem).substr(3);
  return (port.size() == 1 && port[0] >= '0' && port[0] <= '9') || std::ranges::count(kSuperscripts, port) != 0;
}

}  // namespace

bool is_plain_file_name(std::string_view name) {
  const bool has_control = std::ranges::any_of(as_bytes(name), [](uint8_t byte) { return byte < 0x20; });
  return !name.empty() && name.size() <= kMaxFileNameBytes && !has_control && is_utf8(name) &&
         name.find_first_of("/\\:*?\"<>|") == std::string_view::npos && !name.ends_with('.') && !name.ends_with(' ') &&
         !is_device_name(name);
}

bool is_symbol_key(std::string_view key) {
  return !key.empty() && key.size() <= kMaxKeyDigits &&
         key.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

std::string url_segment(std::string_view name) {
  constexpr std::string_view kKept = "0123456789-._~";
  std::string segment;
  for (const char character : name) {
    const bool is_kept = is_ascii_letter(character) || kKept.find(character) != std::string_view::npos;
    segment += is_kept ? std::string(1, character) : fmt::format("%{:02X}", static_cast<uint8_t>(character));
  }
  return segment;
}

std::optional<std::string> drive_path_of(std::string_view recorded, std::string_view system_root) {
  constexpr std::string_view kSystemRoot = "\\SystemRoot\\";
  constexpr std::string_view kDosDevices = "\\??\\";
  if (recorded.starts_with(kDosDevices)) recorded.remove_prefix(kDosDevices.size());
  std::string path(recorded);
  if (equals_ignoring_case(recorded.substr(0, kSystemRoot.size()), kSystemRoot)) {
    path = fmt::format("{}\\{}", system_root, recorded.substr(kSystemRoot.size()));
  }
  std::ranges::replace(path, '/', '\\');
  if (path.size() <= kDriveRootSize || !is_ascii_letter(path[0]) || path.substr(1, 2) != kDriveRootEnd) return {};
  for (size_t start = kDriveRootSize; start <= path.size();) {
    const size_t end = std::min(path.find('\\', start), path.size());
    if (!is_plain_file_name(std::string_view(path).substr(start, end - start))) return {};
    start = end + 1;
  }
  return path;
}

}  // namespace etwlens::storage
